/* What the windows of --light cost the target, and so how far they slowed it. */
#pragma once

#include "model/evidence.h"

#define LEAST_OWN_SHARE 0.1 /* of a thread's CPU time, that tracing is believed to leave it */

/* What the windows of one interval had in common. */
struct extrapolation {
	const struct window_sums *windows;
	const struct stratum_tally *whole; /* of each stratum, by the scans */
	const struct calibration *calibration;
	double period_ns; /* the windows and the gaps between them */
	double timed_calls;
	double samples; /* in windows, like the next */
	double tracer_samples;
	double sampling_between; /* the share of the CPU time between windows that samples took */
	struct estimate entry_share; /* of the samples between windows; 0 if it is no guide */
	struct estimate
		call_cost_ns; /* as window_call_cost_ns() gives it, which needs the others */
};

/* What tracing added to each call in a window. */
struct estimate window_call_cost_ns(const struct extrapolation *self);

/* A stratum's CPU time in windows without ours, if tracing added `cost_ns` to each call. */
double window_own_ns(const struct extrapolation *self, const struct stratum_tally *stratum,
		     double cost_ns);

/* All that tracing cost the target while windows were open. */
double windows_cost_ns(const struct extrapolation *self);

/*
 * All that windows of both kinds cost the target. Its threads got a CPU `windowed_switches` times
 * inside scheduler windows.
 */
double whole_cost_ns(const struct extrapolation *self, double windowed_switches);
