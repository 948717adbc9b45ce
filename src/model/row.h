/*
 * One row of a result: the figures of one call, in one group. A figure that was not measured is
 * NAN, and none is negative. A row owns everything that it points to.
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "bpf/terms.h"
#include "model/columns.h"
#include "model/group.h"
#include "model/parts.h"
#include "model/patterns.h"
#include "model/syscalls.h"
#include "model/waits.h"

struct errno_count {
	char name[ERRNO_NAME_SIZE];
	uint64_t count;
};

typedef VEC(struct errno_count) errno_list;

struct latency_bucket {
	double from_ns;
	double to_ns;
	uint64_t calls;
};

typedef VEC(struct latency_bucket) bucket_list; /* ascending, without empty buckets */

/* Of whole calls, corrected, wait included. */
struct latency {
	double p50_ns;
	double p99_ns;
	double p999_ns;
	double max_ns;
	bucket_list histogram;
};

#define SHARE_DECIMALS 4 /* that are saved */

double share_as_saved(double share);

struct function_share {
	char *function;
	double share; /* of `op`, from 0 to 1 */
};

/* One subsystem's time in a row's `op`. As with the columns, a row without calls has no mean. */
struct part_time {
	enum part part;
	double sum_ns;
	double mean_ns;
	double ci95_ns; /* of the mean */
};

typedef VEC(struct part_time) part_list;

struct row {
	char syscall[SYSCALL_NAME_SIZE];
	int abi; /* an index into `abis` */
	struct group group;
	uint64_t calls;
	double calls_ci95; /* half the width of an estimate's interval; 0 for an exact count */
	bool has_bytes;	   /* false for a call that moves no data: its `bytes` is null */
	uint64_t bytes;
	uint64_t errors;
	errno_list errnos; /* the most frequent first */
	uint64_t interrupted;
	double mean_ns[COL_COUNT];
	double ci95_ns[COL_COUNT]; /* half the width of each mean's interval */
	double sum_ns[COL_COUNT];
	double runq_ns; /* the part of the summed wait spent runnable */
	struct waits waits;
	struct latency latency;
	VEC(struct function_share) op_top; /* the heaviest first */
	part_list op_parts; /* the largest first; empty if there were too few samples */
	bool has_patterns;  /* without, they are all 0 */
	struct pattern_sum patterns[PATTERN_COUNT];
	double guard_ns[GUARD_COUNT]; /* sums */
};

typedef VEC(struct row) row_list;

extern const struct figure_field row_figures[];

/* CPU time (`total` less `wait`) of one of a row's three arrays of means or sums. */
double cpu_time_ns(const double ns[COL_COUNT]);

/* `entry` + `dispatch` + `vfs`, of those that were measured; NAN if none was. */
double overhead_ns(const double ns[COL_COUNT]);

/* `read`, or `read/ia32` outside the native ABI. The caller frees it. */
char *row_call_label(const struct row *row);

/* As group_label() gives it; NULL for no group. The caller frees it. */
char *row_group_label(const struct row *row);

/* Both, as `read pipe`, or for a sentence as `read (pipe)`. The caller frees it. */
char *row_label(const struct row *row, bool bracketed);

/* Adds to the count of the errno with this name. */
void errnos_add(errno_list *errnos, const char *name, uint64_t count);

/* Orders them, the most frequent first. */
void errnos_rank(errno_list *errnos);

/* The list's entry for a part, which is added with no time if it is not there. */
struct part_time *parts_entry(part_list *parts, enum part part);

/* A part that the list lacks took no time. If the list is empty, it was not measured. */
struct part_time parts_find(const part_list *parts, enum part part);

/* Orders the parts, the largest first, and drops those with no time, except for `other`. */
void parts_rank(part_list *parts);

/* Orders a row's lists, the largest first. It keeps only the top functions and wakers. */
void row_rank(struct row *row);

/* For qsort(): by call, ABI and group, which together tell a row from all others. */
int row_compare_keys(const void *left, const void *right);

/* A row with no calls, and every figure NAN. */
struct row row_blank(void);

/* Releases what a row owns. */
void row_free(struct row *row);
void rows_free(row_list *rows);
