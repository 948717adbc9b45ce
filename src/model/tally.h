/* The sums that the kernel kept for one row. */
#pragma once

#include "model/result.h"

#define NO_ROW 0

struct tally {
	uint32_t row; /* its number, by which samples name it; never NO_ROW */
	char syscall[SYSCALL_NAME_SIZE];
	int abi;
	bool is_request; /* then `syscall` is an opcode of io_uring */
	struct request_routes requests;
	struct group group;
	uint64_t calls;
	double calls_error; /* relative; 0 for an exact count */
	uint64_t bytes;
	uint64_t errors;
	uint64_t interrupted;
	uint64_t stopped; /* of `calls`, by seccomp */
	errno_list errnos;
	double wait_ns;
	double waits;	       /* how many ended */
	double extra_waits;    /* `waits`, less the calls that waited */
	double runq_ns;	       /* of wait_ns, the time as runnable */
	double throttled_ns;   /* of that, what a quota caused */
	double idle_exit_ns;   /* of runq_ns too, what the scheduler billed as CPU time */
	double sleep_error_ns; /* this and the next are 0 if every wait was timed */
	double runq_error_ns;
	double waking_ns;      /* our cost, where these calls woke the target's threads */
	double tail_ns;	       /* CPU time of calls that began before tracing did */
	uint64_t clocked;      /* how many calls were timed */
	double timed;	       /* how many calls the timed ones stand for */
	double timed_ns;       /* their CPU time between the tracepoints, without ours */
	double timed_variance; /* of timed_ns, from timing only some */
	double probed;	       /* of `timed`, those with function probes on */
	double stamped;	       /* of `probed`, those in which one fired */
	double opaque;	       /* of `probed`, those whose file's method had none */
	double layer_ns[COL_UNSPLIT + 1]; /* of the probed calls, from `dispatch` on */
	double removed_ns;		  /* the cost of tracing that was taken out of those */
	struct pattern_sum patterns[PATTERN_COUNT]; /* of `timed` and `timed_ns` */
	double max_ns;
	bucket_list latencies; /* between the two tracepoints, wait included */
};

typedef VEC(struct tally) tally_list;

/* The caller frees the copy. */
struct tally tally_copy(const struct tally *tally);

/*
 * Multiplies its bytes and failures. A call counts when it begins and its outcome when it ends, so
 * more of those may have been seen; the failures are kept within `calls`.
 */
void tally_scale_outcomes(struct tally *tally, double factor);

/* Its errnos, with the errors that have no name under `other`. The caller frees the list. */
errno_list tally_errnos(const struct tally *tally);

/* Releases what it owns, and leaves it empty. */
void tally_free(struct tally *tally);

/* Its idle_exit_ns, as far as it holds the waits: they can end in an earlier interval. */
double tally_idle_exit_ns(const struct tally *tally);

/* A shallow copy whose waits leave that time out. */
struct tally tally_without_idle_exit(const struct tally *tally);
