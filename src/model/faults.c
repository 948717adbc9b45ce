#include "model/faults.h"

#include <string.h>

const char *const fault_kind_names[FAULT_KIND_COUNT] = {
	[FAULT_ANONYMOUS] = "anonymous", [FAULT_COPY_ON_WRITE] = "copy-on-write",
	[FAULT_FILE] = "file",		 [FAULT_SHARED_WRITE] = "shared-write",
	[FAULT_SWAP] = "swap",		 [FAULT_OTHER] = "other",
};

#define AT(field) offsetof(struct fault_row, field)

const struct figure_field fault_figures[] = {
	{ "count", AT(count), FIGURE_COUNT, "faults_total", "Page faults outside system calls." },
	{ "count_ci95", AT(count_ci95), FIGURE_MARGIN },
	{ "cpu_ns", AT(cpu_ns), FIGURE_SUM, "fault_cpu_seconds_total",
	  "CPU time in those page faults." },
	{ "cpu_ci95_ns", AT(cpu_ci95_ns), FIGURE_SUM },
	{ "wait_ns", AT(wait_ns), FIGURE_SUM, "fault_wait_seconds_total",
	  "Time asleep in those page faults." },
	{ NULL },
};

enum fault_kind fault_kind_named(const char *name)
{
	enum fault_kind kind = 0;

	while (kind < FAULT_OTHER && strcmp(fault_kind_names[kind], name))
		kind++;
	return kind;
}

enum fault_kind fault_kind_of(uint64_t site, bool major)
{
	bool has_file = site & SITE_FILE;

	if (!(site & SITE_KNOWN) || site & SITE_ODD)
		return FAULT_OTHER;
	if (major && (!has_file || site & SITE_TMPFS))
		return FAULT_SWAP;
	if (!has_file)
		return site & SITE_PRESENT && !(site & SITE_SHARED) ? FAULT_COPY_ON_WRITE
								    : FAULT_ANONYMOUS;
	if (!(site & SITE_STORE))
		return FAULT_FILE;
	return site & SITE_SHARED ? FAULT_SHARED_WRITE : FAULT_COPY_ON_WRITE;
}

int fault_compare_keys(const void *left, const void *right)
{
	const struct fault_row *a = left, *b = right;
	int order = COMPARE(a->kind, b->kind) ?: COMPARE(a->major, b->major);

	return order ?: group_compare(&a->group, &b->group);
}

struct fault_row faults_total(const struct faults *faults, uint64_t *major)
{
	double none = faults->rows.len ? NAN : 0;
	struct fault_row total = { .cpu_ns = none, .cpu_ci95_ns = none, .wait_ns = none };
	uint64_t majors = 0;

	vec_each(row, &faults->rows) {
		figures_add(fault_figures, &total, row);
		majors += row->major ? row->count : 0;
	}
	if (major)
		*major = majors;
	return total;
}

struct row fault_as_call(const struct fault_row *row)
{
	struct row call = row_blank();

	snprintf(call.syscall, sizeof(call.syscall), "%s/%s", fault_kind_names[row->kind],
		 row->major ? "major" : "fault");
	group_copy(&call.group, &row->group);
	call.calls = row->count;
	call.calls_ci95 = row->count_ci95;
	call.sum_ns[COL_OP] = row->cpu_ns;
	call.sum_ns[COL_WAIT] = or_zero(row->wait_ns);
	call.sum_ns[COL_TOTAL] = row->cpu_ns + call.sum_ns[COL_WAIT];
	for (int column = COL_OP; row->count && column < COL_COUNT; column++) {
		call.mean_ns[column] = call.sum_ns[column] / (double)row->count;
		if (column != COL_UNSPLIT)
			call.ci95_ns[column] =
				column == COL_WAIT ? 0 : row->cpu_ci95_ns / (double)row->count;
	}
	vec_each(part, &row->parts)
		*vec_push(&call.op_parts) = *part;
	waits_add(&call.waits, &row->waits);
	return call;
}

char *fault_phrase(const struct fault_row *row)
{
	const char *file = row->group.other ? "other files" : row->group.path;

	return xasprintf("%s%s faults%s%s", row->major ? "major " : "", fault_kind_names[row->kind],
			 file ? " on " : "", file ?: "");
}

void fault_row_free(struct fault_row *row)
{
	group_free(&row->group);
	vec_free(&row->parts);
	waits_free(&row->waits);
}

void faults_free(struct faults *faults)
{
	vec_each(row, &faults->rows)
		fault_row_free(row);
	vec_free(&faults->rows);
}
