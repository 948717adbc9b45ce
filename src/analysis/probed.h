/* A row's columns below `entry`, from the stamps of function probes. */
#pragma once

#include "analysis/split.h"

/*
 * Fills the columns from `dispatch` to `unsplit` with means, or leaves those that the stamps cannot
 * tell as they are. Returns their sum. `tally->probed` is above 0.
 */
struct estimate split_probed(const struct context *context, const struct tally *tally,
			     struct estimate columns[COL_COUNT]);
