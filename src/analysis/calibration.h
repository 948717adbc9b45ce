/* From the timings of a call that does nothing to what this machine charges for tracing. */
#pragma once

#include <stddef.h>

#include "model/calibration.h"

#define NULL_ROUNDS 6

/* The null call, first with nothing attached and then traced. Times are per call, by round. */
struct null_phase {
	double call_ns[NULL_ROUNDS];
	double success_ns[NULL_ROUNDS]; /* what the cheapest call that does not fail takes more */
	double sample_ns[NULL_ROUNDS];	/* the cost of a sample; NAN without any */
	double sample_run_ns[NULL_ROUNDS]; /* of that, what our program timed itself */
	double gauge_ns[NULL_ROUNDS];	   /* NAN with too few samples */

	/* Where its samples fell. */
	double tracer;
	double kept;	 /* in the call, outside the tracer's frames */
	double inside;	 /* of `kept`, those below the entry code */
	double crossing; /* of `kept`, those held back while interrupts were off */
};

/* Yields between two threads, first with nothing attached and then with our program on switches. */
struct switch_phase {
	double cpu_ns[NULL_ROUNDS];	  /* of ours for each switch, by the scheduler's clock */
	double unclocked_ns[NULL_ROUNDS]; /* that, less what the program's clock made of it */
};

struct null_timings {
	struct switch_phase untraced_switches;
	struct switch_phase traced_switches;
	struct null_phase untraced;
	struct null_phase traced;
	double clocked_ns[NULL_ROUNDS];	       /* traced, with every call timed */
	double stopwatch_ns[NULL_ROUNDS];      /* what the programs' own clock made of it */
	double cold_stopwatch_ns[NULL_ROUNDS]; /* and of one call after the caches were emptied */
};

void derive_calibration(const struct null_timings *timed, struct calibration *calibration);

/*
 * A CPU's speed changes with its frequency, and with the load on the other half of its core.
 * Returns the costs at the speed at which the gauge reads `gauge_ns`, which may be 0 if it is not
 * known.
 */
struct calibration calibration_at_speed(struct calibration calibration, double gauge_ns);

/*
 * The cost of a sample, given the sorted times of short batches of which `samples` were hit by
 * one: how far the middle one of the slowest `samples` stands out. NAN if that cannot be told.
 */
double sample_cost_ns(const double *sorted_ns, size_t count, size_t samples);

/* Reads, with or without probes. Times are per call. */
struct probe_stage {
	double refused_ns;	/* between the clock readings, for a bad descriptor */
	double barred_ns;	/* what a write-only file adds to that: vfs_read, and no method */
	double step_ns;		/* what /dev/null adds to it */
	double op_ns;		/* between the stamps of its method, which does nothing */
	double unassigned_ns;	/* between the clock readings, for a number without a call */
	double refused_call_ns; /* the whole call, only counted */
	double call_ns;		/* likewise for /dev/null */
	double timed_call_ns;
	bool fired;
};

struct probe_timings {
	struct probe_stage bare;
	struct probe_stage first; /* with the probes that these reads pass */
	struct probe_stage last;  /* with all others too */
	bool has_method;
	double tracepoint_stopwatch_ns; /* if the clock starts at sys_enter, its cost; else 0 */
};

/* `bare` was timed without probes. */
struct usual_layers derive_usual_layers(const struct probe_stage *bare);

void derive_probe_costs(const struct probe_timings *timings, struct probe_costs *costs);
