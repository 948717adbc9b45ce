#include "trace/probe_timing.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/syscall.h>

#include "analysis/stats.h"
#include "base/clock.h"
#include "base/processor.h"
#include "system/host/facts.h"
#include "system/timing/timing.h"

/* Short rounds taken in turn share any drift, and most of them see no interrupt. */
#define ROUNDS 15
#define CALLS_PER_ROUND 32
#define BATCH 8

struct reading {
	long nr;
	double stopwatch_ns;
	double op_ns;
	bool fired;
};

static void read_row(void *context, uint32_t row, struct tally *tally)
{
	struct reading *reading = context;

	(void)row;
	char name[SYSCALL_NAME_SIZE];

	syscall_name(tally->abi, (int)reading->nr, name);
	if (strcmp(tally->syscall, name) || tally->timed == 0)
		return;
	reading->stopwatch_ns = tally->timed_ns / tally->timed;
	reading->op_ns = tally->probed ? tally->layer_ns[COL_OP] / tally->probed : 0;
	reading->fired = tally->stamped;
}

static struct reading time_round(struct loader *loader, const struct raw_call *call)
{
	struct reading reading = { .nr = call->nr };

	for (int i = 0; i < CALLS_PER_ROUND; i++)
		raw_call_make(call);
	loader_take_rows(loader, read_row, &reading);
	return reading;
}

static double untimed_ns(const struct raw_call *call)
{
	timings batches_ns = { 0 };

	time_batches(call, BATCH, NS_PER_MS, &batches_ns);
	sort_values(batches_ns.at, batches_ns.len);

	double ns = undisturbed(batches_ns.at, batches_ns.len) / BATCH;

	vec_free(&batches_ns);
	return ns;
}

double time_empty_read(void)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	char byte;

	return untimed_ns(&(struct raw_call){ SYS_read, { null_fd, (long)&byte, 1 } });
}

static void time_calls(struct loader *loader, int null_fd, struct probe_stage *stage)
{
	char byte;
	const struct raw_call refused = { SYS_read, { -1, (long)&byte, 1 } };
	const struct raw_call empty = { SYS_read, { null_fd, (long)&byte, 1 } };
	const struct raw_call unassigned = { .nr = processor.unassigned_call };
	double refused_ns[ROUNDS], step_ns[ROUNDS], op_ns[ROUNDS], unassigned_ns[ROUNDS];
	bool filtered = host_filters_us(); /* a filter may kill us for a number that it lacks */

	stage->refused_call_ns = untimed_ns(&refused);
	stage->call_ns = untimed_ns(&empty);
	loader_time_every_call(loader, true);
	time_round(loader, &refused);
	for (int round = 0; round < ROUNDS; round++) {
		refused_ns[round] = time_round(loader, &refused).stopwatch_ns;

		struct reading reading = time_round(loader, &empty);

		step_ns[round] = reading.stopwatch_ns - refused_ns[round];
		op_ns[round] = reading.op_ns;
		stage->fired |= reading.fired;
		unassigned_ns[round] =
			filtered ? NAN : time_round(loader, &unassigned).stopwatch_ns;
	}
	stage->timed_call_ns = untimed_ns(&empty);
	loader_time_every_call(loader, false);
	stage->refused_ns = median(refused_ns, ROUNDS);
	stage->step_ns = median(step_ns, ROUNDS);
	stage->op_ns = median(op_ns, ROUNDS);
	stage->unassigned_ns = filtered ? NAN : median(unassigned_ns, ROUNDS);
}

int time_probe_stage(struct loader *loader, struct probe_stage *stage, struct error *err)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	cpu_set_t affinity;

	if (null_fd < 0)
		return fail_errno(err, -errno, "cannot open /dev/null");

	int code = loader_count_self(loader, true, err);

	if (code)
		return code;
	timing_pin(&affinity);
	time_calls(loader, null_fd, stage);
	timing_unpin(&affinity);
	return loader_count_self(loader, false, err);
}
