#include "analysis/heaviest.h"

#include "analysis/fold.h"
#include "analysis/merge.h"

/* The rows that are kept should cover the CPU time, and still have all that leads by another
 * measure. */
#define MINOR_MEASURE 10

static const enum sort_key measures[] = { SORT_CPU, SORT_WAIT, SORT_STALL, SORT_CALLS,
					  SORT_ERRORS };

struct weighed {
	char *row;
	double shares[ARRAY_SIZE(measures)];
	double weight;
	size_t place;
};

typedef VEC(struct weighed) weighed_list;

struct scale {
	struct result *result;
	struct table table;
	unsigned int first_key; /* of two, or 0 */
};

static int compare_weights(const void *left, const void *right)
{
	const struct weighed *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->place, b->place) ?: COMPARE(a->row, b->row);
}

static int compare_firsts(const void *left, const void *right, void *context)
{
	const struct scale *self = context;
	struct group a = group_part(table_group(self->table, ((struct weighed *)left)->row),
				    self->first_key);
	struct group b = group_part(table_group(self->table, ((struct weighed *)right)->row),
				    self->first_key);

	return group_compare(&a, &b);
}

/* Whether more tells it from others than its value of the first of two keys. */
static bool has_last_key(const struct scale *self, const struct group *group)
{
	struct group first = group_part(group, self->first_key);

	first.by_comm = group->by_comm;
	return !group->other && group_compare(&first, group);
}

/* The named rows, or only those that have a value of the last key. The caller frees them. */
static weighed_list weigh_rows(const struct scale *self, bool all)
{
	double sums[ARRAY_SIZE(measures)] = { 0 };
	weighed_list rows = { 0 };

	for_each_table_row(row, self->table) {
		const struct group *group = table_group(self->table, row);
		struct weighed one = { row };

		for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
			sums[i] += one.shares[i] = self->table.type->value(row, measures[i]);
		if (has_name(self->result, group) && (all || has_last_key(self, group)))
			*vec_push(&rows) = one;
	}
	vec_each(one, &rows)
		for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
			one->shares[i] /= fmax(1, sums[i]);
	return rows;
}

/* Gives each of these rows the weight that they have together. */
static void share_weight(struct weighed *first, const struct weighed *end)
{
	double weight = 0;

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++) {
		double share = 0;

		for (const struct weighed *one = first; one < end; one++)
			share += one->shares[i];
		weight = fmax(weight, measures[i] == SORT_CPU ? share : share / MINOR_MEASURE);
	}
	for (; first < end; first++)
		first->weight = weight;
}

static void fold(struct result *result, struct group *group, unsigned int kept_keys)
{
	struct group first = group_part(group, kept_keys), copy;

	if (group->tag) {
		result->folded = result->folded ?: xcalloc(FOLDED_WORDS, sizeof(*result->folded));
		result->folded[FOLDED_WORD(group->tag)] |= FOLDED_BITS(group->tag);
	}
	group_copy(&copy, &first);
	drop_name(result, group);
	copy.other = true;
	copy.by_comm = group->by_comm;
	*group = copy;
}

static void fold_lightest_rows(const struct scale *self, size_t most)
{
	weighed_list rows = weigh_rows(self, false);

	vec_each(one, &rows)
		share_weight(one, one + 1);
	vec_sort(&rows, compare_weights);
	for (size_t i = most; i < rows.len; i++)
		fold(self->result, table_group(self->table, rows.at[i].row), self->first_key);
	vec_free(&rows);
	join_equal_rows(self->table);
}

static void fold_lightest_firsts(struct scale *self, size_t most)
{
	weighed_list rows = weigh_rows(self, true);
	struct weighed *end = rows.at;

	if (rows.len <= most) {
		vec_free(&rows);
		return;
	}
	qsort_r(rows.at, rows.len, sizeof(*rows.at), compare_firsts, self);
	for (struct weighed *first = end; first < rows.at + rows.len; first = end) {
		while (end < rows.at + rows.len && !compare_firsts(first, end, self))
			end++;
		share_weight(first, end);
	}
	/* Values that weigh the same must not be mixed up, so this sort keeps the last one's order.
	 */
	for (size_t i = 0; i < rows.len; i++)
		rows.at[i].place = i;
	vec_sort(&rows, compare_weights);
	while (most && !compare_firsts(&rows.at[most - 1], &rows.at[most], self))
		most--;
	for (size_t i = most; i < rows.len; i++)
		fold(self->result, table_group(self->table, rows.at[i].row), 0);
	vec_free(&rows);
	join_equal_rows(self->table);
}

void result_keep_heaviest(struct result *result, size_t most)
{
	for (int which = 0; which < RESULT_TABLES; which++) {
		struct scale self = { result, result_table(result, which),
				      grouping_rest_keys(result->by) };
		size_t last_limit = self.first_key ? most / 2 : most, lasts = 0;

		if (self.table.rows->len <= last_limit)
			continue;
		for_each_table_row(row, self.table)
			lasts += has_name(result, table_group(self.table, row)) &&
				 has_last_key(&self, table_group(self.table, row));
		if (lasts > last_limit || self.table.rows->len > 2 * most)
			fold_lightest_rows(&self, self.first_key ? most / 4 : most - most / 4);
		if (self.first_key && self.table.rows->len > 2 * most - most / 8)
			fold_lightest_firsts(&self, 2 * most - most / 4);
	}
	result_mark_partial(result);
}

void result_merge_heaviest(struct result *whole, struct result *part, size_t most)
{
	result_merge(whole, part);
	result_keep_heaviest(whole, most);
}

void result_mark_partial(struct result *result)
{
	for (int which = 0; result->folded && which < RESULT_TABLES; which++) {
		struct table table = result_table(result, which);

		for_each_table_row(row, table) {
			struct group *group = table_group(table, row);

			group->partial |=
				group->tag && (result->folded[FOLDED_WORD(group->tag)] &
					       FOLDED_BITS(group->tag)) == FOLDED_BITS(group->tag);
		}
	}
}
