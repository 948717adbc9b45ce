#include "analysis/merge.h"

#include <math.h>
#include <string.h>

#include "analysis/latency.h"
#include "analysis/merge_threads.h"
#include "analysis/tables.h"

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
static void add_parts(part_list *parts, struct parted owner)
{
	vec_each(entry, owner.parts) {
		struct part_time *sum = parts_entry(parts, entry->part);

		sum->sum_ns += entry->sum_ns;
		sum->ci95_ns += or_zero(entry->ci95_ns) * owner.count;
	}
	if (!owner.parts->len)
		parts_entry(parts, PART_OTHER)->sum_ns += or_zero(owner.op_ns);
}

void merge_parts(part_list *merged, struct parted whole, struct parted part)
{
	double count = whole.count + part.count;
	part_list parts = { 0 };

	if (!whole.parts->len && !part.parts->len)
		return;
	add_parts(&parts, whole);
	add_parts(&parts, part);
	vec_each(entry, &parts) {
		entry->mean_ns = count ? entry->sum_ns / count : NAN;
		entry->ci95_ns = count ? entry->ci95_ns / count : NAN;
	}
	vec_free(merged);
	*merged = parts;
}

/* Before the sums change. A wait whose reasons were not measured goes to `other`. */
static void merge_waits(struct row *whole, const struct row *part)
{
	const struct row *unknown = whole->waits.has_parts ? part : whole;

	if (whole->waits.has_parts != part->waits.has_parts)
		waits_entry(&whole->waits, REASON_OTHER)->sum_ns +=
			or_zero(unknown->sum_ns[COL_WAIT]);
	waits_add(&whole->waits, &part->waits);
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

static void merge_errnos(errno_list *whole, const errno_list *part)
{
	vec_each(error, part)
		errnos_add(whole, error->name, error->count);
}

static struct parted parts_of_row(const struct row *row)
{
	return (struct parted){ &row->op_parts, (double)row->calls, row->sum_ns[COL_OP] };
}

void row_merge(struct row *whole, const struct row *part)
{
	whole->group.partial |= part->group.partial && !group_compare(&whole->group, &part->group);
	merge_errnos(&whole->errnos, &part->errnos);
	merge_functions(whole, part);
	merge_parts(&whole->op_parts, parts_of_row(whole), parts_of_row(part));
	merge_waits(whole, part);
	merge_patterns(whole, part);
	merge_columns(whole, part);
	merge_latency(&whole->latency, &part->latency, whole->sum_ns[COL_TOTAL]);
	figures_add(row_figures, whole, part);
	row_rank(whole);
}

static struct parted parts_of_request(const struct request_row *row)
{
	return (struct parted){ &row->op_parts, (double)row->requests, request_op_ns(row) };
}

/*
 * Requests with too few samples have no time at all, so the interval reaches to the other's mean.
 */
static double request_margin_ns(const struct request_row *row, const struct request_row *other)
{
	return or_zero(isnan(row->cpu_sum_ns) ? other->cpu_mean_ns : row->cpu_ci95_ns) *
	       (double)row->requests;
}

void request_merge(struct request_row *whole, const struct request_row *part)
{
	double margins_ns = request_margin_ns(whole, part) + request_margin_ns(part, whole);

	whole->group.partial |= part->group.partial && !group_compare(&whole->group, &part->group);
	merge_errnos(&whole->errnos, &part->errnos);
	merge_parts(&whole->op_parts, parts_of_request(whole), parts_of_request(part));
	merge_latency(&whole->latency, &part->latency, NAN);
	figures_add(request_figures, whole, part);
	if (whole->requests && !isnan(whole->cpu_sum_ns)) {
		whole->cpu_mean_ns = whole->cpu_sum_ns / (double)whole->requests;
		whole->cpu_ci95_ns = margins_ns / (double)whole->requests;
	}
	request_rank(whole);
}

static void rename_task(struct group *group, const struct group *later)
{
	if (!later->comm)
		return;
	free(group->comm);
	group->comm = xstrdup(later->comm);
}

/* Moves the rows of `part` into `whole`, or adds them to those of the same key. */
static void merge_tables(struct table whole, struct table part)
{
	size_t sorted = whole.rows->len;

	table_sort_by_keys(whole);
	for_each_table_row(row, part) {
		void *known = sorted ? bsearch(row, whole.rows->at, sorted, whole.type->size,
					       whole.type->compare_keys)
				     : NULL;

		if (known) {
			whole.type->merge(known, row);
			rename_task(table_group(whole, known), table_group(part, row));
		} else {
			table_move_in(whole, row);
		}
	}
}

static void merge_uring(struct uring *whole, const struct uring *part)
{
	whole->counted |= part->counted;
	whole->task_work_ns += part->task_work_ns;
	whole->sqpoll_ns += part->sqpoll_ns;
	whole->spinning_ns += part->spinning_ns;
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
	for (int which = 0; which < RESULT_TABLES; which++)
		merge_tables(result_table(whole, which), result_table(part, which));
	if (part->folded && !whole->folded)
		whole->folded = xcalloc(FOLDED_WORDS, sizeof(*whole->folded));
	for (size_t i = 0; part->folded && i < FOLDED_WORDS; i++)
		whole->folded[i] |= part->folded[i];
	merge_uring(&whole->uring, &part->uring);
	thread_time_merge(&whole->threads, &part->threads);
	faults_merge(&whole->faults, &part->faults);
	signs_add_all(&whole->signs, &part->signs);
	signs_rank(&whole->signs, LISTED_SIGN_NAMES);
	bottlenecks_merge(&whole->bottlenecks, &part->bottlenecks,
			  (double)part->duration_ns / (double)whole->duration_ns);
	result_free(part);
}
