#include "capture/light/pace.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

/*
 * Attaching waits for an RCU grace period after the last detaching (tp_rcu_cond_sync), with every
 * call already on the slow path. The shortest gap, half of the first cycle, outlasts a usual one.
 * The cycle starts short, since the target may soon be gone.
 */
#define FIRST_CYCLE_NS (100 * NS_PER_MS)
#define CYCLE_GROWTH 1.5

/*
 * Attaching patches the kernel's code, which interrupts every CPU many times. That sets the cycle.
 */
#define PATCHING_SHARE 0.0006
#define LEAST_CYCLE_NS (250 * NS_PER_MS)
#define MOST_CYCLE_NS (2.0 * NS_PER_S)
#define MOST_CYCLE_OF_INTERVAL 0.6 /* so that even the longest gap leaves each interval one */

#define LEAST_LENGTH_NS NS_PER_MS
#define MOST_GROWTH 4

/*
 * The estimate of the cost rises at once. It falls slowly, so that bursts do not sway the length.
 */
#define COST_KEPT 0.93

uint64_t pace_length_ns(struct pace *pace)
{
	double duty = fmin(pace->most_duty, pace->affordable / pace->cost_share);
	double wanted_ns = fmin(pace->most_ns, duty * pace->cycle_ns);

	pace->length_ns = pace->length_ns ? fmax(LEAST_LENGTH_NS,
						 fmin(MOST_GROWTH * pace->length_ns, wanted_ns))
					  : pace->first_ns;
	return (uint64_t)pace->length_ns;
}

static double steady_cycle_ns(const struct pace *pace)
{
	double ns = fmin(MOST_CYCLE_NS, fmax(LEAST_CYCLE_NS, pace->patching_ns / PATCHING_SHARE));

	return pace->interval_ns ? fmin(ns, MOST_CYCLE_OF_INTERVAL * pace->interval_ns) : ns;
}

uint64_t pace_gap_ns(struct pace *pace, struct window_usage last)
{
	pace->cost_share = fmax(fmin(1, last.cost_ns / last.open_ns), COST_KEPT * pace->cost_share);
	pace->patching_ns += (last.patching_ns - pace->patching_ns) / (pace->patching_ns ? 4 : 1);
	pace->cycle_ns =
		fmax(FIRST_CYCLE_NS, fmin(steady_cycle_ns(pace), CYCLE_GROWTH * pace->cycle_ns));

	/* The gap is random, so that no periodic work can keep step. */
	uint32_t mean_ns = (uint32_t)fmax(FIRST_CYCLE_NS, pace->cycle_ns - pace->length_ns);

	return mean_ns / 2 + arc4random_uniform(mean_ns);
}
