#include "model/row.h"

#include <string.h>

#define TOP_FUNCTIONS 5

#define AT(field) offsetof(struct row, field)

const struct figure_field row_figures[] = {
	{ "calls", AT(calls), FIGURE_COUNT, "calls_total", "System calls entered." },
	{ "calls_ci95", AT(calls_ci95), FIGURE_MARGIN },
	{ "bytes", AT(bytes), FIGURE_COUNT, "bytes_total", "Bytes that system calls moved.",
	  .applies = AT(has_bytes) },
	{ "errors", AT(errors), FIGURE_COUNT, "errors_total", "System calls that failed." },
	{ "interrupted", AT(interrupted), FIGURE_COUNT, "interrupted_total",
	  "System calls that a signal interrupted." },
	{ "runq_ns", AT(runq_ns), FIGURE_SUM, "runqueue_seconds_total",
	  "The part of the layer wait spent runnable." },
	{ "waited_calls", AT(waits.calls), FIGURE_SUM, "waited_calls_total",
	  "System calls that left their CPU." },
	{ NULL },
};

double cpu_time_ns(const double ns[COL_COUNT])
{
	double cpu_ns = ns[COL_TOTAL] - or_zero(ns[COL_WAIT]);

	/* Rounding can leave a little less than nothing of a call that only waited. */
	return cpu_ns < 0 ? 0 : cpu_ns;
}

double overhead_ns(const double ns[COL_COUNT])
{
	if (isnan(ns[COL_ENTRY]) && isnan(ns[COL_DISPATCH]) && isnan(ns[COL_VFS]))
		return NAN;
	return or_zero(ns[COL_ENTRY]) + or_zero(ns[COL_DISPATCH]) + or_zero(ns[COL_VFS]);
}

int row_compare_keys(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = strcmp(a->syscall, b->syscall) ?: COMPARE(a->abi, b->abi);

	return order ?: group_compare(&a->group, &b->group);
}

char *row_call_label(const struct row *row)
{
	return abis[row->abi].native ? xstrdup(row->syscall)
				     : xasprintf("%s/%s", row->syscall, abis[row->abi].name);
}

char *row_group_label(const struct row *row)
{
	/* The row of the calls for which the table had no room is named so already. */
	return row->group.other && !strcmp(row->syscall, OTHER_LABEL) ? NULL
								      : group_label(&row->group);
}

char *row_label(const struct row *row, bool bracketed)
{
	AUTO_FREE char *call = row_call_label(row);
	AUTO_FREE char *group = row_group_label(row);

	return group ? xasprintf(bracketed ? "%s (%s)" : "%s %s", call, group) : xstrdup(call);
}

void errnos_add(errno_list *errnos, const char *name, uint64_t count)
{
	size_t i = 0;

	while (i < errnos->len && strcmp(errnos->at[i].name, name))
		i++;
	if (i == errnos->len)
		snprintf(vec_push(errnos)->name, ERRNO_NAME_SIZE, "%s", name);
	errnos->at[i].count += count;
}

struct part_time *parts_entry(part_list *parts, enum part part)
{
	vec_each(entry, parts)
		if (entry->part == part)
			return entry;
	*vec_push(parts) = (struct part_time){ part };
	return &parts->at[parts->len - 1];
}

struct part_time parts_find(const part_list *parts, enum part part)
{
	vec_each(entry, parts)
		if (entry->part == part)
			return *entry;
	if (!parts->len)
		return (struct part_time){ part, NAN, NAN, NAN };

	double mean_ns = isnan(parts->at[0].mean_ns) ? NAN : 0;

	return (struct part_time){ part, 0, mean_ns, mean_ns };
}

/* By whole nanoseconds, so that a saved result comes back in the same order. */
static int compare_parts(const void *left, const void *right)
{
	const struct part_time *a = left, *b = right;

	return COMPARE(rint(b->sum_ns), rint(a->sum_ns)) ?: COMPARE(a->part, b->part);
}

void parts_rank(part_list *parts)
{
	size_t kept = 0;

	vec_sort(parts, compare_parts);
	vec_each(entry, parts)
		if (rint(entry->sum_ns) > 0 || entry->part == PART_OTHER)
			parts->at[kept++] = *entry;
	parts->len = kept;
}

double share_as_saved(double share)
{
	double steps = pow(10, SHARE_DECIMALS);

	return rint(share * steps) / steps;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function_share *a = left, *b = right;

	/* A saved copy keeps the order. */
	return COMPARE(share_as_saved(b->share), share_as_saved(a->share))
		       ?: strcmp(a->function, b->function);
}

static int compare_errnos(const void *left, const void *right)
{
	const struct errno_count *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

void errnos_rank(errno_list *errnos)
{
	vec_sort(errnos, compare_errnos);
}

void row_rank(struct row *row)
{
	errnos_rank(&row->errnos);
	parts_rank(&row->op_parts);
	waits_rank(&row->waits);
	vec_sort(&row->op_top, compare_functions);
	while (row->op_top.len > TOP_FUNCTIONS)
		free(row->op_top.at[--row->op_top.len].function);
	vec_trim(&row->errnos);
	vec_trim(&row->op_parts);
	vec_trim(&row->op_top);
	vec_trim(&row->waits.parts);
	vec_trim(&row->latency.histogram);
}

struct row row_blank(void)
{
	struct row row = { .runq_ns = NAN, .waits.calls = NAN, .latency = { NAN, NAN, NAN, NAN } };

	for (int column = 0; column < COL_COUNT; column++)
		row.mean_ns[column] = row.ci95_ns[column] = row.sum_ns[column] = NAN;
	for (int guard = 0; guard < GUARD_COUNT; guard++)
		row.guard_ns[guard] = NAN;
	return row;
}

void row_free(struct row *row)
{
	group_free(&row->group);
	vec_free(&row->errnos);
	vec_free(&row->latency.histogram);
	vec_each(top, &row->op_top)
		free(top->function);
	vec_free(&row->op_top);
	vec_free(&row->op_parts);
	waits_free(&row->waits);
}

void rows_free(row_list *rows)
{
	vec_each(row, rows)
		row_free(row);
	vec_free(rows);
}
