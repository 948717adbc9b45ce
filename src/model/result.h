/*
 * The result of one trace: plain data that feeds every output. A figure that was not measured is
 * NAN, and none is negative. A result owns everything that it points to.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "model/bottlenecks.h"
#include "model/faults.h"
#include "model/machine.h"
#include "model/notes.h"
#include "model/row.h"
#include "model/signs.h"
#include "model/slow.h"
#include "model/thread_time.h"
#include "model/uring.h"

enum engine {
	ENGINE_SAMPLE,
	ENGINE_PROBE,
	ENGINE_MIXED,
	ENGINE_COUNT
};

extern const char *const engine_names[ENGINE_COUNT];

enum probe_type {
	PROBE_AUTO,
	PROBE_FENTRY,
	PROBE_KPROBE,
	PROBE_TYPE_COUNT
};

extern const char *const probe_type_names[PROBE_TYPE_COUNT];

#define WORTHWHILE_SHARE 0.02 /* of the target's CPU time, for a saving */

struct advice {
	char *kind;
	char *syscall;	 /* NULL for a finding about time in no call */
	double saves_ns; /* of CPU time */
	char *text;
	double stall_ns;     /* the time at stake, for a finding about a stall; else 0 */
	double queued_ns;    /* behind that stall */
	double most_speedup; /* from ending it, where it is a bottleneck and that has a bound; else
				0 */
	double gain_ns;	     /* what it is ranked by; it is not saved */
	char *caller;	     /* the function that has the most time in its call, or NULL */
	double caller_share;
};

/* Safe text holds no newline, so one can end each frame. */
#define FRAME_END "\n"
#define MAX_STACK_FRAMES 512

struct flame_stack {
	char *frames; /* safe text, the outermost first, each with its FRAME_END */
	double ns;
	enum part part;	  /* PART_UNKNOWN outside `op` */
	double change_ns; /* in a comparison: the new time less the old, whose mean is `ns` */
	uint32_t caller;  /* the index of the frame that is most the program's own, or 0 */
};

/* One run of a command that -r repeated. Its calls are those that the rows show. */
struct run {
	uint64_t duration_ns;
	uint64_t calls;
	double cpu_ns; /* in those calls */
};

#define MAX_RUNS 4096

enum ending {
	ENDING_UNKNOWN, /* the first release did not save it */
	ENDING_COMMAND, /* a launched command ran to its end, so the trace holds all of its work */
	ENDING_CUT,	/* the trace holds some period of the target's life */
};

struct result {
	enum engine engine;
	enum probe_type probe_type; /* PROBE_AUTO if there were no probes */
	struct grouping by;
	enum ending ending;
	bool estimated;
	bool seccomp; /* the target ran under a filter */
	bool has_stacks;
	char *target;	/* its name, or NULL if that is not known */
	char *command;	/* that was launched, or NULL */
	char *debugger; /* the name of a program that held the target by ptrace(), or NULL */
	int64_t started_unix_ns; /* 0 if it is not known */
	uint64_t duration_ns;
	VEC(struct run) runs; /* empty without -r; with it, all else is their sum */
	uint64_t lost;
	double tracer_ns_per_call; /* what tracing added to the target, per call that it made */
	note_list notes;
	struct machine machine;
	double cpu_ns[CPU_PART_COUNT];
	struct thread_time threads;
	struct faults faults;
	struct bottlenecks bottlenecks;
	row_list rows;
	struct uring uring;
	uint64_t
		*folded; /* NULL, or FOLDED_WORDS: the rows that have lost calls; it is not saved */
	sign_list signs;
	VEC(struct advice) advice;
	VEC(struct flame_stack) stacks;
	struct slow_calls slow;
};

/* Appends a row with no calls and every figure NAN. The pointer holds until the next is added. */
struct row *result_add_row(struct result *result);

/* False where no window of --light met the row: its calls, bytes and errors were not measured. */
static inline bool row_is_counted(const struct row *row, const struct result *result)
{
	return row->calls || !result->estimated;
}

/*
 * The target's CPU time without what tracing added: the whole that shares are taken of. NAN unless
 * its two main parts, system calls and the time outside them, were measured.
 */
double result_untraced_cpu_ns(const struct result *result);

/* What tracing added, as a share of that. */
double result_tracer_share(const struct result *result);

/* The summed `op` of all rows. */
double result_op_ns(const struct result *result);

/* The parts of `op`, summed over the rows that have them, and ranked. The caller frees the list. */
part_list result_op_parts(const struct result *result);

/* The reasons and wakers, summed over the rows and the waits in no call. The caller frees it. */
struct waits result_waits(const struct result *result);

/*
 * For views of calls: the time in no call, as a row for each row of faults, and one named NO_CALL
 * for all other waits. The caller frees them.
 */
row_list result_outside_rows(const struct result *result);

/* The wait of the calls that -e left out. */
double result_hidden_wait_ns(const struct result *result);

/* The result's totals, as if it were one run. `cpu_ns` is NAN if it has rows and none was timed. */
struct run result_as_run(const struct result *result);

/* The CPU time that io_uring took outside calls: that of its threads, and task work. */
double result_ring_outside_ns(const struct result *result);

/* The requests of io_uring, of every opcode. */
uint64_t result_requests(const struct result *result);

/* The calls of this name, in every ABI and group. */
uint64_t result_calls_of(const struct result *result, const char *syscall);

enum sort_key {
	SORT_CPU,
	SORT_WAIT,
	SORT_STALL,
	SORT_CALLS,
	SORT_ERRORS,
	SORT_P99,
	SORT_MAX
};

/* The figure that this key orders by, or 0 if it was not measured. */
double row_sort_value(const struct row *row, enum sort_key key);
double request_sort_value(const struct request_row *row, enum sort_key key);

/* These order rows, the largest first. Ties go by name, so the order is always the same. */
void result_sort(struct result *result, enum sort_key key);
void rows_sort(row_list *rows, enum sort_key key);
void requests_sort(request_list *rows, enum sort_key key);

/* Releases all but the first `count` findings. */
void result_keep_advice(struct result *result, size_t count);

/* Orders the stacks by their frames, and adds up equal ones. */
void result_fold_stacks(struct result *result);

/* Releases what the result owns and zeroes it. */
void result_free(struct result *result);
