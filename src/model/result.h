/*
 * The result of one trace: plain data that feeds every output. A figure that was not measured is
 * NAN, and none is negative. A result owns everything that it points to.
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "model/columns.h"
#include "model/syscalls.h"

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

struct errno_count {
	char name[ERRNO_NAME_SIZE];
	uint64_t count;
};

struct latency_bucket {
	double from_ns;
	double to_ns;
	uint64_t calls;
};

/* Of whole calls, corrected, wait included. */
struct latency {
	double p50_ns;
	double p99_ns;
	double max_ns;
	VEC(struct latency_bucket) histogram; /* ascending, without empty buckets */
};

struct function_share {
	char *function;
	double share; /* of `op`, from 0 to 1 */
};

enum grouping {
	BY_CALL,
	BY_KIND,
	BY_FILE,
	BY_THREAD,
	BY_PROCESS,
	GROUPING_COUNT
};

extern const char *const grouping_names[GROUPING_COUNT];

/* What a row is of, besides its call. Each is NULL or 0 where it does not apply. */
struct group {
	bool other;	 /* it holds what a full table had no room for */
	char *file_kind; /* NULL for a call without a descriptor */
	char *path;
	int pid; /* 0 too for a process that our pid namespace cannot see */
	int tid;
	char *comm;
};

struct row {
	char syscall[SYSCALL_NAME_SIZE];
	enum abi abi;
	struct group group;
	uint64_t calls;
	double calls_ci95; /* half the width of an estimate's interval; 0 for an exact count */
	bool has_bytes;	   /* false for a call that moves no data: its `bytes` is null */
	uint64_t bytes;
	uint64_t errors;
	VEC(struct errno_count) errnos; /* the most frequent first */
	uint64_t interrupted;
	double mean_ns[COL_COUNT];
	double ci95_ns[COL_COUNT]; /* half the width of each mean's interval */
	double sum_ns[COL_COUNT];
	double runq_ns; /* the part of the summed wait spent runnable */
	struct latency latency;
	VEC(struct function_share) op_top; /* the heaviest first */
};

struct mitigation {
	char *name;
	char *status;
};

struct machine {
	char *kernel;
	char *cpu;
	char *clocksource;
	VEC(struct mitigation) mitigations;
};

struct advice {
	char *kind;
	char *syscall;
	double saves_ns;
	char *text;
};

/* Safe text holds no newline, so one can end each frame. */
#define FRAME_END "\n"
#define MAX_STACK_FRAMES 512

struct flame_stack {
	char *frames; /* safe text, the outermost first, each with its FRAME_END */
	double ns;
};

struct result {
	enum engine engine;
	enum probe_type probe_type; /* PROBE_AUTO if there were no probes */
	enum grouping by;
	uint64_t duration_ns;
	bool estimated;
	uint64_t lost;
	double tracer_ns_per_call; /* what tracing added to the target, per call that it made */
	text_list notes;
	struct machine machine;
	double cpu_ns[CPU_PART_COUNT];
	bool seccomp; /* the target ran under a filter */
	VEC(struct row) rows;
	VEC(struct advice) advice;
	bool has_stacks;
	VEC(struct flame_stack) stacks;
};

/* Appends a row with no calls and every figure NAN. The pointer holds until the next is added. */
struct row *result_add_row(struct result *result);

/* Appends a note, unless the result has the same one. */
void result_note(struct result *result, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For sums, to which a figure that was not measured adds nothing. */
static inline double or_zero(double figure)
{
	return isnan(figure) ? 0 : figure;
}

/* CPU time (`total` less `wait`) of one of a row's three arrays of means or sums. */
double cpu_time_ns(const double ns[COL_COUNT]);

/* `entry` + `dispatch` + `vfs`, of those that were measured; NAN if none was. */
double overhead_ns(const double ns[COL_COUNT]);

/*
 * The target's CPU time without what tracing added: the whole that shares are taken of. NAN unless
 * its two main parts, system calls and the time outside them, were measured.
 */
double result_untraced_cpu_ns(const struct result *result);

enum sort_key {
	SORT_CPU,
	SORT_WAIT,
	SORT_CALLS,
	SORT_ERRORS
};

/* Orders the rows, the largest first. Ties go by name, so the order is always the same. */
void result_sort(struct result *result, enum sort_key key);

/* `read`, or `read/ia32` outside the native ABI. The caller frees it. */
char *row_call_label(const struct row *row);

/* A path, a kind, `nginx[1234]` or `(other)`; NULL for no group. The caller frees it. */
char *group_label(const struct group *group);

void group_copy(struct group *to, const struct group *from);
void group_free(struct group *group);

/* Orders groups by their fields, as strcmp() does texts. */
int group_compare(const struct group *a, const struct group *b);

/* Orders a row's errnos and functions, the largest first, and keeps the top functions alone. */
void row_rank(struct row *row);

/* For qsort(): by call, ABI and group, which together tell a row from all others. */
int row_compare_keys(const void *left, const void *right);

/* Releases all but the first `count` findings. */
void result_keep_advice(struct result *result, size_t count);

/* Orders the stacks by their frames, and adds up equal ones. */
void result_fold_stacks(struct result *result);

/* Releases what a row owns. */
void row_free(struct row *row);

void machine_copy(struct machine *to, const struct machine *from);
void machine_free(struct machine *machine);

/* Releases what the result owns and zeroes it. */
void result_free(struct result *result);
