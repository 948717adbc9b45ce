/* From the timings of a call that does nothing to what this machine charges for tracing. */
#pragma once

#include "model/tally.h"

#define NULL_ROUNDS 6

/* The null call, first with nothing attached and then traced. Times are per call, by round. */
struct null_phase {
	double call_ns[NULL_ROUNDS];
	double sample_ns[NULL_ROUNDS]; /* the cost of a sample; NAN without any */

	/* Where its samples fell. */
	double tracer;
	double kept;	 /* in the call, outside the tracer's frames */
	double inside;	 /* of `kept`, those below the entry code */
	double crossing; /* of `kept`, those held back while interrupts were off */
};

struct null_timings {
	struct null_phase untraced;
	struct null_phase traced;
	double clocked_ns[NULL_ROUNDS]; /* traced, with every call timed */
	double window_ns[NULL_ROUNDS];	/* what the programs' own clock made of it */
};

void derive_calibration(const struct null_timings *null, struct calibration *calibration);

/*
 * The cost of a sample, given the sorted times of short batches of which `samples` were hit by
 * one: how far the middle one of the slowest `samples` stands out. NAN if that cannot be told.
 */
double sample_cost_ns(const double *sorted_ns, size_t count, size_t samples);
