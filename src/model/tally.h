/* The evidence for one row, as the kernel and the sampler gave it: what src/analysis works from. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "model/result.h"

/* A measured value and its standard error. */
struct estimate {
	double value;
	double error;
};

struct errno_tally {
	int number;
	uint64_t count;
};

/* Calls whose time between the two tracepoints, wait included, lay in a range. */
struct latency_tally {
	double from_ns;
	double to_ns;
	double calls;
};

struct lane_tally {
	double calls; /* in windows */
	double on_cpu_ns;
	double queued_ns; /* runnable, and waiting for a CPU */
	double sleeps;
	double file_calls[2]; /* reads and writes, by the kernel's own count */
	double window_file_calls[2];
};

#define NO_ROW 0

struct tally {
	uint32_t row; /* its number, by which samples name it; never NO_ROW */
	char syscall[SYSCALL_NAME_SIZE];
	int abi;
	struct group group;
	uint64_t calls;
	double calls_error; /* relative; 0 for an exact count */
	uint64_t bytes;
	uint64_t errors;
	uint64_t interrupted;
	uint64_t stopped; /* of `calls`, by seccomp */
	VEC(struct errno_tally) errnos;
	double wait_ns;
	double runq_ns;			  /* NAN on a kernel that does not keep it */
	double tail_ns;			  /* CPU time of calls that began before tracing did */
	uint64_t clocked;		  /* how many calls were timed */
	double timed;			  /* how many calls the timed ones stand for */
	double timed_ns;		  /* their CPU time between the tracepoints, without ours */
	double timed_variance;		  /* of timed_ns, from timing only some */
	double probed;			  /* of `timed`, those with function probes on */
	double stamped;			  /* of `probed`, those in which one fired */
	double opaque;			  /* of `probed`, those whose file's method had none */
	double layer_ns[COL_UNSPLIT + 1]; /* of the probed calls, from `dispatch` on */
	double removed_ns;		  /* the cost of tracing that was taken out of those */
	double max_ns;
	VEC(struct latency_tally) latencies; /* ascending */
};

struct function_samples {
	const char *function; /* not owned */
	uint64_t samples;
};

/* The samples of one row. */
struct row_samples {
	uint64_t in[COL_UNSPLIT + 1];
	VEC(struct function_samples) op_functions;
};

/* The samples of the whole target. */
struct target_samples {
	uint64_t in[CPU_PART_COUNT];
	uint64_t rowless; /* of those in calls, the ones in the entry code of no known call */
	double on_cpu_ns; /* the time that they were drawn from */
	double period_ns; /* the mean time between them, as asked of the kernel; NAN if none were */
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

/* What this machine charges for tracing, measured when tracing starts. */
struct calibration {
	struct estimate entry_ns;   /* a null call with nothing attached */
	struct estimate residue_ns; /* tracing's cost outside its frames: it looks like entry */
	double stopwatch_ns;	    /* tracing's cost between its two clock readings */
	double clock_error;	    /* the relative error of that, and of the probes' costs */
	double added_ns;	    /* all that tracing adds to a call that is only counted */
	double timing_ns;	    /* what timing a call adds to that */
	double sample_ns;	    /* the cost of one sample */
	struct probe_costs probes;
	bool crowded; /* another tracer was on the syscall tracepoints */
};

/* These release the arrays and zero the rest. */
void tally_free(struct tally *tally);
void row_samples_free(struct row_samples *samples);

/* Both return a count of samples. `inside` leaves out `entry`. */
uint64_t row_samples_inside(const struct row_samples *samples);
uint64_t target_samples_total(const struct target_samples *samples);
