/* The timer that takes samples on each CPU, and its rate. */
#pragma once

#include "system/perf/sampler.h"

struct tracer;

#define USUAL_SAMPLING_SHARE 0.02

/* What the sources allow. */
struct sampling_limits {
	double share;	  /* of a CPU's time that samples may take; only lowered */
	bool starts_fast; /* the first come faster, as the target may soon be gone; only cleared */
	uint64_t tick_ns; /* only raised */
	bool is_optional; /* a source splits calls without samples; only set */
};

struct sampling {
	struct sampler *sampler; /* NULL without samples */
	uint64_t period_ns;	 /* the usual one */
	unsigned int rate_shift; /* samples come 2 to this power times as often as that */
	unsigned int ticks;
};

/* Starts the samples. If the kernel allows none, a note says what would cure that. */
void sampling_open(struct tracer *tracer, struct sampling_limits limits);

/* Draws the next period. Each sample counts for the length of its own. */
void sampling_redraw(struct tracer *tracer);

/* Likewise, and slows a fast start down. */
void sampling_tick(struct tracer *tracer);
