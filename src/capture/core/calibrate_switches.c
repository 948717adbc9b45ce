/* Timing switches between two threads of ours, to find what the program on sched_switch costs. */
#include "capture/core/calibrate.h"

#include <pthread.h>
#include <sys/resource.h>

#include "base/clock.h"

#define ROUND_NS (400 * NS_PER_US)
#define LEAST_YIELDS 16
#define PATIENCE_NS (30 * NS_PER_MS)

static void *yield_until_told(void *done)
{
	while (!*(_Atomic bool *)done)
		sched_yield();
	return NULL;
}

static double switches_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return (double)(usage.ru_nvcsw + usage.ru_nivcsw);
}

/* The scheduler's clock for this thread, less the programs'. */
static double unclocked_ns(const struct loader *loader)
{
	double programs_ns = (double)loader_switch_sums(loader).on_cpu_ns;

	return (double)clock_ns(CLOCK_THREAD_CPUTIME_ID) - programs_ns;
}

static bool time_round(const struct loader *loader, struct switch_phase *phase, int round)
{
	double unclocked = unclocked_ns(loader), switches = switches_so_far(), yields = 0;
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), start_ns = monotonic_ns();

	/* On a busy CPU one yield can last for another program's whole time slice. */
	while (monotonic_ns() - start_ns < ROUND_NS && !sched_yield())
		yields++;
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	switches = switches_so_far() - switches;
	unclocked = unclocked_ns(loader) - unclocked;

	/* The scheduler need not switch at a yield, and then the round has timed something else. */
	bool switched = yields >= LEAST_YIELDS && fabs(switches - yields) <= 2;

	phase->cpu_ns[round] = switched ? (double)cpu_ns / yields : NAN;
	phase->unclocked_ns[round] = switched ? unclocked / yields : NAN;
	return switched;
}

void time_switches(const struct loader *loader, struct switch_phase *phase)
{
	_Atomic bool done = false;
	pthread_t partner; /* it inherits our pinning, and is no target */
	bool started = !pthread_create(&partner, NULL, yield_until_told, &done);
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;

	/* The threads take turns only once the scheduler owes neither of them any time. */
	for (int round = 0; round < NULL_ROUNDS;)
		if (time_round(loader, phase, round) || monotonic_ns() > deadline_ns)
			round++;
	done = true;
	if (started)
		pthread_join(partner, NULL);
}
