/* A row's evidence for advice: its patterns from its timed calls, and its guards from samples. */
#pragma once

#include "analysis/samples.h"

/* Scales the patterns of the timed calls up to the row, whose columns must be filled. */
void estimate_patterns(const struct tally *tally, struct row *row);

/* `sample_ns` is the time that one sample stands for, and NAN if none were taken. */
void estimate_guards(const struct row_samples *samples, double sample_ns, struct row *row);
