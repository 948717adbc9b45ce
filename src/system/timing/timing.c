#include "system/timing/timing.h"

#include <math.h>
#include <sys/syscall.h>

#include "analysis/stats.h"
#include "base/clock.h"
#include "base/processor.h"
#include "system/host/facts.h"

#define MAX_BATCHES (1 << 16)
#define CLOCK_CHECKS_EVERY 32
#define PARTS_OF_CYCLE 4

long null_call_number(void)
{
	return host_filters_us() ? SYS_getuid : processor.unknown_call;
}

void time_batches(const struct raw_call *call, unsigned int batch, uint64_t duration_ns,
		  timings *batches_ns)
{
	double cost_ticks = INFINITY;

	for (int i = 0; i < 64; i++)
		cost_ticks = fmin(cost_ticks, (double)time_call(NULL, NULL));

	uint64_t start_ns = monotonic_ns();
	uint64_t start_ticks = timing_ticks();
	uint64_t elapsed_ns;

	batches_ns->len = 0;
	do {
		for (int i = 0; i < CLOCK_CHECKS_EVERY; i++)
			*vec_push(batches_ns) = (double)time_batch(call, batch);
		elapsed_ns = monotonic_ns() - start_ns;
	} while (elapsed_ns < duration_ns && batches_ns->len < MAX_BATCHES);

	double ns_per_tick = (double)elapsed_ns / (double)(timing_ticks() - start_ticks);

	vec_each(time, batches_ns)
		*time = fmax(0, *time - cost_ticks) * ns_per_tick;
}

double undisturbed_call_ns(const struct raw_call *call, unsigned int batch, uint64_t duration_ns)
{
	timings batches_ns = { 0 };

	time_batches(call, batch, duration_ns, &batches_ns);
	sort_values(batches_ns.at, batches_ns.len);

	double ns = undisturbed(batches_ns.at, batches_ns.len) / batch;

	vec_free(&batches_ns);
	return ns;
}

unsigned int whole_cycles(unsigned int calls)
{
	return (calls + processor.entry_cycle - 1) / processor.entry_cycle * processor.entry_cycle;
}

double cycle_share_ns(void)
{
	const struct raw_call null = { null_call_number() };
	unsigned int cycle = processor.entry_cycle;

	if (cycle < PARTS_OF_CYCLE)
		return 0;
	return fmax(0, undisturbed_call_ns(&null, cycle, 0) -
			       undisturbed_call_ns(&null, cycle / PARTS_OF_CYCLE, 0));
}

void timing_pin_to(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

int timing_pin(cpu_set_t *saved)
{
	int cpu = sched_getcpu();

	sched_getaffinity(0, sizeof(*saved), saved);
	timing_pin_to(cpu);
	return cpu;
}

void timing_unpin(const cpu_set_t *saved)
{
	sched_setaffinity(0, sizeof(*saved), saved);
}
