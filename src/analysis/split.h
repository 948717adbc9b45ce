/* From the evidence for a row to its figures: the correction, the columns and their intervals. */
#pragma once

#include "analysis/samples.h"
#include "model/calls.h"

/* With so many samples, of a row or of the target, even a part that has none is measured. */
#define SAMPLES_TO_STAND_ALONE 100

/* What all rows of one result share. */
struct context {
	const struct calibration *calibration;
	const struct target_samples *target;
	const text_list *probed_families;
	bool probes_stayed;	/* there were probes, all of the time */
	bool estimated;		/* the counts are, and samples name no returning call */
	double estimated_calls; /* of all rows, if so */
};

/* The target's CPU time without what taking the samples cost. */
double sampled_time_ns(const struct context *context);

/* Fills a row that result_add_row() has just made. */
void split_row(const struct context *context, const struct tally *tally,
	       const struct row_samples *samples, struct row *row);
