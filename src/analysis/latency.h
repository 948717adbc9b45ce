/* The latency of whole calls, from the kernel's histogram of the time between the tracepoints. */
#pragma once

#include "model/result.h"
#include "model/tally.h"

struct latency_correction {
	double entry_ns; /* the part of each call that lies outside the tracepoints */
	double timed_ns; /* the tally's, once it is corrected */
};

/* `tally` is as the kernel kept it. `mean_ns` is the corrected mean of its calls, or NAN. */
void estimate_latency(const struct tally *tally, struct latency_correction correction,
		      double mean_ns, struct latency *latency);

/* Adds the calls of `part`. `sum_ns` is the total time of both. */
void merge_latency(struct latency *whole, const struct latency *part, double sum_ns);

/* Makes a call the longest, if it is clearly longer than all that were timed. */
void latency_include(struct latency *latency, double ns);
