#include "analysis/merge_threads.h"

#include "analysis/merge.h"

static struct parted parts_of(const struct fault_row *row)
{
	return (struct parted){ &row->parts, (double)row->count, row->cpu_ns };
}

static void add_row(struct fault_row *whole, const struct fault_row *part)
{
	merge_parts(&whole->parts, parts_of(whole), parts_of(part));
	waits_add(&whole->waits, &part->waits);
	figures_add(fault_figures, whole, part);
}

static void push_copy(struct faults *faults, const struct fault_row *row)
{
	struct fault_row *copy = vec_push(&faults->rows);

	*copy = (struct fault_row){ row->kind,		row->major,	.cpu_ns = NAN,
				    .cpu_ci95_ns = NAN, .wait_ns = NAN, .waits.calls = NAN };
	group_copy(&copy->group, &row->group);
	add_row(copy, row);
}

/* By whole nanoseconds, so that a saved result comes back in the same order. */
static double saved_time_ns(const struct fault_row *row)
{
	return rint(or_zero(row->cpu_ns)) + rint(or_zero(row->wait_ns));
}

static int compare_times(const void *left, const void *right)
{
	const struct fault_row *a = left, *b = right;
	int order = COMPARE(saved_time_ns(b), saved_time_ns(a)) ?: COMPARE(b->count, a->count);

	return order ?: fault_compare_keys(a, b);
}

static void join_equals(struct faults *faults)
{
	size_t kept = 0;

	vec_sort(&faults->rows, fault_compare_keys);
	vec_each(row, &faults->rows) {
		if (kept && !fault_compare_keys(row, &faults->rows.at[kept - 1])) {
			add_row(&faults->rows.at[kept - 1], row);
			fault_row_free(row);
		} else {
			faults->rows.at[kept++] = *row;
		}
	}
	faults->rows.len = kept;
	vec_sort(&faults->rows, compare_times);
}

static void drop_file(struct fault_row *row, bool is_other)
{
	group_free(&row->group);
	row->group = (struct group){ .other = is_other };
}

void faults_rank(struct faults *faults, size_t most)
{
	size_t named = 0;

	join_equals(faults);
	vec_each(row, &faults->rows)
		if (row->group.path && ++named > most)
			drop_file(row, true);
	join_equals(faults);
	vec_each(row, &faults->rows) {
		parts_rank(&row->parts);
		waits_rank(&row->waits);
	}
}

struct faults faults_by_kind(const struct faults *faults)
{
	struct faults kinds = { faults->counted };

	vec_each(row, &faults->rows)
		push_copy(&kinds, row);
	vec_each(row, &kinds.rows)
		drop_file(row, false);
	faults_rank(&kinds, 0);
	return kinds;
}

void thread_time_merge(struct thread_time *whole, const struct thread_time *part)
{
	if (!whole->measured || !part->measured) {
		thread_time_free(whole);
		return;
	}
	/* A wait whose reasons were not measured goes to `other`. */
	if (whole->outside.has_parts != part->outside.has_parts)
		waits_entry(&whole->outside, REASON_OTHER)->sum_ns +=
			(whole->outside.has_parts ? part : whole)->ns[THREAD_OUTSIDE];
	for (int i = 0; i < THREAD_PART_COUNT; i++)
		whole->ns[i] += part->ns[i];
	waits_add(&whole->outside, &part->outside);
	waits_rank(&whole->outside);
	vec_each(rival, &part->rivals)
		rivals_add(&whole->rivals, rival);
	rivals_rank(&whole->rivals, LISTED_RIVALS);
}

void faults_merge(struct faults *whole, const struct faults *part)
{
	whole->counted &= part->counted;
	vec_each(row, &part->rows)
		push_copy(whole, row);
	if (!whole->counted)
		faults_free(whole);
	faults_rank(whole, LISTED_FAULT_ROWS);
}

static bool has_rival(const rival_list *rivals, const struct rival *wanted)
{
	vec_each(rival, rivals)
		if (!rival_compare_keys(rival, wanted))
			return true;
	return false;
}

void prepare_for_counters(const struct result *whole, struct result *part)
{
	struct faults kinds = faults_by_kind(&part->faults);
	size_t names = whole->threads.rivals.len;

	faults_free(&part->faults);
	part->faults = kinds;
	vec_each(rival, &part->threads.rivals)
		rival->pid = 0;
	rivals_rank(&part->threads.rivals, LISTED_RIVALS);
	vec_each(rival, &part->threads.rivals)
		if (!has_rival(&whole->threads.rivals, rival) && ++names > LISTED_RIVALS - 2)
			rival_forget_name(rival);
	rivals_rank(&part->threads.rivals, LISTED_RIVALS);
}
