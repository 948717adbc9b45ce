/* What this machine charges for tracing, measured when tracing starts. */
#pragma once

#include <stdbool.h>

/* A measured value and its standard error. */
struct estimate {
	double value;
	double error;
};

/* What function probes cost a timed call. A pair is a probe on a function and one on its return. */
struct probe_costs {
	double stopwatch_ns;   /* replaces the calibration's if the dispatcher starts the clock */
	double inside_ns;      /* of a pair, between its two stamps */
	double vfs_outside_ns; /* and the rest of it */
	double method_outside_ns;
	double error;	      /* of those four, relative */
	double dispatcher_ns; /* no cost of ours: the dispatcher's own work; NAN if not known */
	double added_ns;      /* to any call that is only counted */
	double file_added_ns; /* beyond that, to a read or write */
	double timing_ns;     /* beyond that, to one that is timed */
};

/* What our program on sched_switch costs a target each time that it gets a CPU. */
struct switch_costs {
	double added_ns;
	double unclocked_ns; /* of that, the part that our clock counts as wait */
};

/* What the layers above `op` cost this machine with warm caches, for calls with too few samples. */
struct usual_layers {
	double dispatcher_ns; /* `dispatch` of a call outside the families */
	double lookup_ns;     /* `dispatch` of a read */
	double vfs_ns;
};

/* The stopwatch is the pair of clock readings around a timed call. */
struct calibration {
	struct estimate entry_ns;   /* a null call with nothing attached */
	struct estimate residue_ns; /* tracing's cost outside its frames: it looks like entry */
	double stopwatch_ns;	    /* what the stopwatch reads for a call that does nothing */
	double clock_error;	    /* the relative error of that, and of the probes' costs */
	double added_ns;	    /* all that tracing adds to a call that is only counted */
	double added_error;	    /* the relative error of that */
	double timing_ns;	    /* what timing a call adds to that */
	double sample_ns;	    /* the cost of one sample of the null call */
	double interrupt_ns;	    /* of that, the way to our program and back */
	double sample_error_ns;
	double cold_factor; /* how many times as long our code takes when all caches are cold */
	double gauge_ns;    /* of a fixed piece of work, at the speed for which all this holds */
	double stopwatch_drift_ns; /* how much more the stopwatch costs than the programs take out
				    */
	struct probe_costs probes;
	struct switch_costs switches;
	struct usual_layers usual;
	bool implausible; /* its rounds disagreed by more than a steady machine's do */
	bool crowded;	  /* another tracer was on the syscall tracepoints */
};

/* What a scheduler window of --light adds to a switch: two programs, each like on_switch(). */
static inline double windowed_switch_ns(const struct calibration *calibration)
{
	return 2 * (calibration->switches.added_ns ?: calibration->added_ns);
}
