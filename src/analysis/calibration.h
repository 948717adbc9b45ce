/* From the timings of a call that does nothing to what this machine charges for tracing. */
#pragma once

#include "model/tally.h"

/* The null call, timed without tracing and then, at once, with it. Times are per call. */
struct null_round {
	double untraced_ns;
	double traced_ns;
	double clocked_ns; /* traced, with every call timed */
	double window_ns;  /* what the programs' own clock made of it */
	double sample_ns;  /* NAN without samples */
};

/* Where the traced null call's samples fell. */
struct null_samples {
	double tracer;
	double entry;
	double inside;
};

#define NULL_ROUNDS 5

void derive_calibration(const struct null_round rounds[NULL_ROUNDS],
			const struct null_samples *samples, struct calibration *calibration);

/*
 * The cost of a sample, given the sorted times of short batches of which `samples` were hit by
 * one: how far the middle one of the slowest `samples` stands out. NAN if that cannot be told.
 */
double sample_cost_ns(const double *sorted_ns, size_t count, size_t samples);
