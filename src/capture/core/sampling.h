/* The timer that takes samples on each CPU, and its rate. */
#pragma once

#include "system/perf/sampler.h"

struct tracer;

#define USUAL_SAMPLING_SHARE 0.02

/* What the sources allow. */
struct sampling_limits {
	double share;	  /* of a CPU's time that samples may take; only lowered */
	bool starts_fast; /* the first come faster, as the target may soon be gone; only cleared */
	bool slows_down;  /* they come less often once there are many; only cleared */
	uint64_t tick_ns; /* only raised */
	bool is_optional; /* a source splits calls without samples; only set */
};

struct sampling {
	struct sampler *sampler; /* NULL without samples */
	uint64_t period_ns;	 /* the usual one */
	unsigned int rate_shift; /* samples come 2 to this power times as often as that */
	unsigned int ticks;
	bool slows_down;
	uint64_t taken;	   /* of the target, since the rate was last halved or an interval began */
	uint64_t since_ns; /* when that was */
};

/* Starts the samples. If the kernel allows none, a note says what would cure that. */
void sampling_open(struct tracer *tracer, struct sampling_limits limits);

/* Draws the next period. Each sample counts for the length of its own. */
void sampling_redraw(struct tracer *tracer);

/* Likewise, and slows down a fast start or a long interval. */
void sampling_tick(struct tracer *tracer);

/* A new interval has no samples yet, so it needs the usual rate. */
void sampling_begin_interval(struct tracer *tracer);
