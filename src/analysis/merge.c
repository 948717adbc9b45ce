#include "analysis/merge.h"

#include <math.h>
#include <string.h>

#include "analysis/latency.h"

/* What one part did not measure, it counted elsewhere: as `unsplit`. */
static double sum_known(double a, double b)
{
	return isnan(a) || isnan(b) ? fmax(a, b) : a + b;
}

/* Before the sums change: each share is of its own part's `op`. */
static void merge_functions(struct row *whole, const struct row *part)
{
	double own_ns = whole->op_top.len ? whole->sum_ns[COL_OP] : 0;
	double added_ns = part->op_top.len ? part->sum_ns[COL_OP] : 0;

	if (!(added_ns > 0))
		return;

	double added = added_ns / sum_known(own_ns, added_ns);

	vec_each(top, &whole->op_top)
		top->share *= 1 - added;
	vec_each(top, &part->op_top) {
		struct function_share *known = NULL;

		vec_each(candidate, &whole->op_top)
			if (!strcmp(candidate->function, top->function))
				known = candidate;
		if (!known) {
			known = vec_push(&whole->op_top);
			known->function = xstrdup(top->function);
		}
		known->share += top->share * added;
	}
}

/*
 * Where `row` left a column null, its time is somewhere in `unsplit`, and the whole's mean lacks
 * it. Moving it would be a guess, and would make a counter fall, so the interval reaches that far.
 */
static double margin_ns(const struct row *row, const struct row *other, int column)
{
	double calls = (double)row->calls;

	/* Requests with too few samples have no time at all. */
	if (row->is_request && isnan(row->sum_ns[column]))
		return or_zero(other->mean_ns[column]) * calls;
	if (column >= LAYER_COUNT || !isnan(row->sum_ns[column]))
		return or_zero(row->ci95_ns[column]) * calls;
	return fmin(or_zero(row->sum_ns[COL_UNSPLIT]), other->mean_ns[column] * calls);
}

static void merge_columns(struct row *whole, const struct row *part)
{
	double calls = (double)whole->calls + (double)part->calls;

	for (int column = 0; column < COL_COUNT; column++) {
		double margins_ns = margin_ns(whole, part, column) + margin_ns(part, whole, column);

		whole->sum_ns[column] = sum_known(whole->sum_ns[column], part->sum_ns[column]);
		if (calls == 0 || isnan(whole->sum_ns[column]))
			continue;
		whole->mean_ns[column] = whole->sum_ns[column] / calls;
		whole->ci95_ns[column] = margins_ns / calls;
	}
}

/* Until the means are worked out again, an interval is of the sum. */
static void add_parts(part_list *parts, const struct row *row)
{
	vec_each(entry, &row->op_parts) {
		struct part_time *sum = parts_entry(parts, entry->part);

		sum->sum_ns += entry->sum_ns;
		sum->ci95_ns += or_zero(entry->ci95_ns) * (double)row->calls;
	}
	if (!row->op_parts.len)
		parts_entry(parts, PART_OTHER)->sum_ns += or_zero(row->sum_ns[COL_OP]);
}

/*
 * Before the sums change. The `op` of a row with too few samples goes to `other`: sharing it out
 * would be a guess, and could make a counter fall.
 */
static void merge_parts(struct row *whole, const struct row *part)
{
	double calls = (double)whole->calls + (double)part->calls;
	part_list parts = { 0 };

	if (!whole->op_parts.len && !part->op_parts.len)
		return;
	add_parts(&parts, whole);
	add_parts(&parts, part);
	vec_each(entry, &parts) {
		entry->mean_ns = calls ? entry->sum_ns / calls : NAN;
		entry->ci95_ns = calls ? entry->ci95_ns / calls : NAN;
	}
	vec_free(&whole->op_parts);
	whole->op_parts = parts;
}

/* Before the sums change. A wait whose reasons were not measured goes to `other`. */
static void merge_waits(struct row *whole, const struct row *part)
{
	const struct row *unknown = whole->waits.has_parts ? part : whole;

	if (whole->waits.has_parts != part->waits.has_parts)
		waits_entry(&whole->waits, REASON_OTHER)->sum_ns +=
			or_zero(unknown->sum_ns[COL_WAIT]);
	waits_add(&whole->waits, &part->waits);
	whole->waits.calls = sum_known(whole->waits.calls, part->waits.calls);
}

static void merge_patterns(struct row *whole, const struct row *part)
{
	whole->has_patterns |= part->has_patterns;
	for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
		whole->patterns[pattern].calls += part->patterns[pattern].calls;
		whole->patterns[pattern].cpu_ns += part->patterns[pattern].cpu_ns;
		whole->patterns[pattern].bytes += part->patterns[pattern].bytes;
	}
	for (int guard = 0; guard < GUARD_COUNT; guard++)
		whole->guard_ns[guard] = sum_known(whole->guard_ns[guard], part->guard_ns[guard]);
}

void row_merge(struct row *whole, const struct row *part)
{
	vec_each(error, &part->errnos)
		errnos_add(&whole->errnos, error->name, error->count);
	merge_functions(whole, part);
	merge_parts(whole, part);
	merge_waits(whole, part);
	merge_patterns(whole, part);
	merge_columns(whole, part);
	merge_latency(&whole->latency, &part->latency,
		      whole->is_request ? NAN : whole->sum_ns[COL_TOTAL]);
	request_counts_add(&whole->requests, &part->requests);
	whole->runq_ns = sum_known(whole->runq_ns, part->runq_ns);
	whole->calls += part->calls;
	whole->calls_ci95 += part->calls_ci95; /* part of each error is the same in all */
	whole->has_bytes |= part->has_bytes;
	whole->bytes += part->bytes;
	whole->errors += part->errors;
	whole->interrupted += part->interrupted;
	row_rank(whole);
}

static void rename_task(struct group *group, const struct group *later)
{
	if (!later->comm)
		return;
	free(group->comm);
	group->comm = xstrdup(later->comm);
}

/* After a merge only the last rows are out of order, and a long run has many before them. */
static void sort_rows(row_list *list)
{
	struct row *rows = list->at;
	size_t end = list->len, head = 1;

	while (head < end && row_compare_keys(&rows[head - 1], &rows[head]) <= 0)
		head++;
	if (head >= end)
		return;

	size_t tail = end - head;
	AUTO_FREE struct row *added = xmemdup(rows + head, tail * sizeof(*rows));

	qsort(added, tail, sizeof(*added), row_compare_keys);
	while (tail)
		rows[--end] = head && row_compare_keys(&rows[head - 1], &added[tail - 1]) > 0
				      ? rows[--head]
				      : added[--tail];
}

static void merge_rows(row_list *whole, row_list *part)
{
	size_t sorted = whole->len;

	sort_rows(whole);
	vec_each(row, part) {
		struct row *known =
			sorted ? bsearch(row, whole->at, sorted, sizeof(*row), row_compare_keys)
			       : NULL;

		if (known) {
			row_merge(known, row);
			rename_task(&known->group, &row->group);
		} else {
			*vec_push(whole) = *row;
			*row = (struct row){ 0 };
		}
	}
}

static void merge_uring(struct uring *whole, struct uring *part)
{
	whole->counted |= part->counted;
	whole->task_work_ns += part->task_work_ns;
	whole->sqpoll_ns += part->sqpoll_ns;
	whole->spinning_ns += part->spinning_ns;
	merge_rows(&whole->rows, &part->rows);
}

/* Also of the rows that -e hid. */
static double calls_made(const struct result *result)
{
	return result->tracer_ns_per_call > 0
		       ? result->cpu_ns[CPU_TRACER] / result->tracer_ns_per_call
		       : 0;
}

void result_merge(struct result *whole, struct result *part)
{
	if (!whole->duration_ns) {
		result_free(whole);
		*whole = *part;
		*part = (struct result){ 0 };
		return;
	}

	double calls = calls_made(whole) + calls_made(part);

	for (int i = 0; i < CPU_PART_COUNT; i++)
		whole->cpu_ns[i] = sum_known(whole->cpu_ns[i], part->cpu_ns[i]);
	if (calls > 0)
		whole->tracer_ns_per_call = whole->cpu_ns[CPU_TRACER] / calls;
	if (whole->engine != part->engine)
		whole->engine = ENGINE_MIXED;
	whole->probe_type = whole->probe_type ?: part->probe_type;
	whole->duration_ns += part->duration_ns;
	whole->ending = part->ending;
	vec_each(run, &part->runs)
		*vec_push(&whole->runs) = *run;
	whole->estimated |= part->estimated;
	whole->lost += part->lost;
	notes_blend(&whole->notes, &part->notes,
		    (double)part->duration_ns / (double)whole->duration_ns);
	notes_add_all(&whole->notes, &part->notes);
	whole->seccomp |= part->seccomp;
	whole->debugger = whole->debugger ?: xstrdup_or_null(part->debugger);
	whole->has_stacks |= part->has_stacks;
	vec_each(stack, &part->stacks)
		*vec_push(&whole->stacks) = *stack;
	part->stacks.len = 0;
	result_fold_stacks(whole);
	slow_calls_add(&whole->slow, &part->slow, part->started_unix_ns - whole->started_unix_ns);
	merge_rows(&whole->rows, &part->rows);
	merge_uring(&whole->uring, &part->uring);
	result_free(part);
}
