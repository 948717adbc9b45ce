/* From the calls that the windows of --light saw to those of the whole period. */
#pragma once

#include "analysis/light/window_cost.h"

/*
 * Returns a copy of the tally, which the caller frees, with its counts scaled up and their error
 * set. Its times of waits are left as they are.
 */
struct tally extrapolate(const struct extrapolation *self, const struct window_calls *row,
			 const struct tally *seen);
