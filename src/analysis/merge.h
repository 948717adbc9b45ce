/* Adding up the results of successive intervals. */
#pragma once

#include "model/result.h"

/*
 * Adds `part` to `whole`, which may be all zeros, and frees `part`. Rows end up in no useful order.
 * Intervals are averaged and not narrowed, since the parts share one calibration and its error.
 * A column that only some parts split stays partly in `unsplit`, and its interval covers that.
 */
void result_merge(struct result *whole, struct result *part);
