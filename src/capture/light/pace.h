/*
 * When the windows of --light come, and how long each may last. Call windows and scheduler windows
 * have a pace each.
 */
#pragma once

#include <stdint.h>

/* Its owner sets the first four, and zeroes the rest. */
struct pace {
	double affordable; /* the share of the busiest CPU's time that they may take in all */
	double most_duty;  /* the share of the time that they may be open */
	double first_ns;   /* the length of the first */
	double most_ns;
	double cycle_ns; /* the mean time from one to the next */
	double length_ns;
	double cost_share;  /* of the busiest CPU's time, in recent ones */
	double patching_ns; /* the CPU time that attaching and detaching one has taken of late */
	double interval_ns; /* how long the last report's interval was; 0 before the first */
};

/* How long the next one should last. */
uint64_t pace_length_ns(struct pace *pace);

/* What one of them took. */
struct window_usage {
	double open_ns;
	double cost_ns; /* of the busiest CPU */
	double patching_ns;
};

/* One has ended. Returns the time until the next. */
uint64_t pace_gap_ns(struct pace *pace, struct window_usage last);
