/* Keeping the thread that times something on one CPU. */
#include "system/timing/timing.h"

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
