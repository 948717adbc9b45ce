/* Timing our own reads, to find what function probes cost. */
#include "capture/core/calibrate.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/syscall.h>

#include "analysis/stats.h"
#include "base/clock.h"
#include "base/processor.h"
#include "system/host/facts.h"

/* Short rounds taken in turn share any drift, and most of them see no interrupt. */
#define ROUNDS 15
#define CALLS_PER_ROUND whole_cycles(32)
#define BATCH whole_cycles(8)

static struct tally time_round(struct sums *sums, const struct raw_call *call)
{
	for (unsigned int i = CALLS_PER_ROUND; i; i--)
		raw_call_make(call);
	return sums_take_own(sums, call->nr);
}

static double mean_ns(struct tally tally)
{
	return tally.timed_ns / fmax(1, tally.timed);
}

double empty_read_ns(void)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	char byte;

	return undisturbed_call_ns(&(struct raw_call){ SYS_read, { null_fd, (long)&byte, 1 } },
				   BATCH, NS_PER_MS);
}

static void time_calls(struct sums *sums, int null_fd, int write_only_fd, struct probe_stage *stage)
{
	char byte;
	const struct raw_call refused = { SYS_read, { -1, (long)&byte, 1 } };
	const struct raw_call barred = { SYS_read, { write_only_fd, (long)&byte, 1 } };
	const struct raw_call empty = { SYS_read, { null_fd, (long)&byte, 1 } };
	const struct raw_call unassigned = { .nr = processor.unassigned_call };
	double refused_ns[ROUNDS], barred_ns[ROUNDS], step_ns[ROUNDS], op_ns[ROUNDS];
	double unassigned_ns[ROUNDS];
	bool filtered = host_filters_us(); /* a filter may kill us for a number that it lacks */

	stage->refused_call_ns = undisturbed_call_ns(&refused, BATCH, NS_PER_MS);
	stage->call_ns = undisturbed_call_ns(&empty, BATCH, NS_PER_MS);
	sums_time_every_call(sums, true);
	/* This round takes with it what the untimed calls have left in the sums. */
	time_round(sums, &refused);
	for (int round = 0; round < ROUNDS; round++) {
		refused_ns[round] = mean_ns(time_round(sums, &refused));
		barred_ns[round] = mean_ns(time_round(sums, &barred)) - refused_ns[round];

		struct tally tally = time_round(sums, &empty);

		step_ns[round] = mean_ns(tally) - refused_ns[round];
		op_ns[round] = tally.layer_ns[COL_OP] / fmax(1, tally.probed);
		stage->fired |= tally.stamped > 0;
		unassigned_ns[round] = filtered ? NAN : mean_ns(time_round(sums, &unassigned));
	}
	stage->timed_call_ns = undisturbed_call_ns(&empty, BATCH, NS_PER_MS);
	sums_time_every_call(sums, false);
	stage->refused_ns = median(refused_ns, ROUNDS);
	stage->barred_ns = median(barred_ns, ROUNDS);
	stage->step_ns = median(step_ns, ROUNDS);
	stage->op_ns = median(op_ns, ROUNDS);
	stage->unassigned_ns = filtered ? NAN : median(unassigned_ns, ROUNDS);
}

int time_probe_stage(struct sums *sums, struct probe_stage *stage, struct error *err)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int write_only_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	cpu_set_t affinity;

	if (null_fd < 0 || write_only_fd < 0)
		return fail_errno(err, -errno, "cannot open /dev/null");

	int code = loader_count_self(sums->loader, true, err);

	if (code)
		return code;
	timing_pin(&affinity);
	time_calls(sums, null_fd, write_only_fd, stage);
	timing_unpin(&affinity);
	return loader_count_self(sums->loader, false, err);
}
