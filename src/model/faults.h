/* The page faults of a target's own code. A figure that was not measured is NAN. */
#pragma once

#include "model/row.h"

enum fault_kind {
	FAULT_ANONYMOUS,
	FAULT_COPY_ON_WRITE,
	FAULT_FILE,
	FAULT_SHARED_WRITE,
	FAULT_SWAP,
	FAULT_OTHER,
	FAULT_KIND_COUNT
};

#define for_each_fault_kind(kind)                                                                  \
	for (enum fault_kind(kind) = 0; (kind) < FAULT_KIND_COUNT; (kind)++)

extern const char *const fault_kind_names[FAULT_KIND_COUNT];

/* FAULT_OTHER for a name that this release does not have. */
enum fault_kind fault_kind_named(const char *name);

/* See enum site_flag. */
enum fault_kind fault_kind_of(uint64_t site, bool major);

/* What stands in place of a call's name, in a flame graph and among single calls. */
#define FAULT_CALL "page_fault"

#define LISTED_FAULT_ROWS 200 /* with a file; the rest are folded */

/* It owns what it points to. */
struct fault_row {
	enum fault_kind kind;
	bool major;
	struct group group; /* only `path` and `other` */
	uint64_t count;
	double count_ci95;
	double cpu_ns;
	double cpu_ci95_ns;
	double wait_ns; /* asleep; the wait for a CPU that follows is not in it */
	part_list parts;
	struct waits waits;
};

extern const struct figure_field fault_figures[];

struct faults {
	bool counted;
	VEC(struct fault_row) rows; /* the most CPU time plus wait first */
};

/* For qsort(): by kind, by being major, and by file. */
int fault_compare_keys(const void *left, const void *right);

static inline double fault_time_ns(const struct fault_row *row)
{
	return or_zero(row->cpu_ns) + or_zero(row->wait_ns);
}

/* The figures of all rows together, without parts or reasons. `major` may be NULL. */
struct fault_row faults_total(const struct faults *faults, uint64_t *major);

/* For views of calls: a row named as `file/major-fault`. The caller frees it. */
struct row fault_as_call(const struct fault_row *row);

/* `major file faults on /data/db`. The caller frees it. */
char *fault_phrase(const struct fault_row *row);

void fault_row_free(struct fault_row *row);
void faults_free(struct faults *faults);

/* ---- What src/arch supplies ---- */

/*
 * Whether the instruction in these 16 bytes faulted in a store. For one that copies memory,
 * `is_at_destination` tells.
 */
bool instruction_stores(const unsigned char *bytes, bool is_at_destination);
