/* From the calls that the windows of --light saw to those of the whole period. */
#pragma once

#include "model/evidence.h"

/* What the windows of one interval had in common. */
struct extrapolation {
	const struct window_sums *windows;
	const struct calibration *calibration;
	double period_ns; /* the windows and the gaps between them */
	double timed_calls;
	double samples; /* in windows, like the next */
	double tracer_samples;
	double sampling_between; /* the share of the CPU time between windows that samples took */
};

/* All that tracing cost the target while windows were open. */
double windows_cost_ns(const struct extrapolation *self);

/*
 * Returns a copy of the tally, which the caller frees, with its counts scaled up and their error
 * set. Its waits are whole already.
 */
struct tally extrapolate(const struct extrapolation *self, const struct window_calls *row,
			 const struct tally *seen);
