/* The latency of whole calls, from the kernel's histogram of the time between the tracepoints. */
#pragma once

#include "model/result.h"
#include "model/tally.h"

/* Fills `latency`; `entry_ns` is the part of each call that lies outside the tracepoints. */
void estimate_latency(const struct tally *tally, double entry_ns, struct latency *latency);

/* Adds the calls of `part`. The percentiles then come from the histogram, and are as coarse. */
void merge_latency(struct latency *whole, const struct latency *part);
