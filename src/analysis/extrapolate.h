/* From the calls that the windows of --light saw to those of the whole period. */
#pragma once

#include "model/tally.h"

/* What the windows of one period had in common. */
struct window_sums {
	double period_ns; /* the windows and the gaps between them */
	double count;
	double open_ns;
	double open_squares; /* of each window's length */
	double calls;	     /* of the target, in all rows */
	double timed_calls;
	struct target_samples target;
};

/* How one row's calls spread over the windows. */
struct window_calls {
	double squares;	 /* of each window's calls */
	double products; /* of each window's calls and its length */
};

/* All that tracing cost the target while windows were open. */
double windows_cost_ns(const struct window_sums *windows, const struct calibration *calibration);

/* Scales a tally's counts up and sets their error. Its waits are whole already. */
void extrapolate(const struct window_sums *windows, const struct calibration *calibration,
		 struct window_calls spread, struct tally *tally);
