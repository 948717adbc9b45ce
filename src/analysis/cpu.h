/* The split of a target's whole CPU time, and what tracing cost it. */
#pragma once

#include "analysis/split.h"

/* What the target did, over all rows, shown or not. */
struct call_totals {
	double calls;
	double file_calls;  /* of the read and write families */
	double timed_calls; /* those that read the clock */
	double cpu_ns;
	double windows_ns; /* what the windows of --light cost it, beyond its `on_cpu_ns` */
	double entry_samples;
};

/* Fills `cpu_ns` and `tracer_ns_per_call`, and notes what qualifies them. */
void split_cpu_time(const struct context *context, const struct call_totals *totals,
		    struct result *result);
