#include "analysis/fold.h"

#include <string.h>

#include "analysis/merge.h"

#define COSTLY_SHARE 0.01 /* of a CPU */

static bool has_name(const struct result *result, const struct row *row)
{
	return grouping_keys(result->by) != KEY(BY_KIND) && !row->group.other &&
	       group_compare(&row->group, &(struct group){ 0 });
}

static size_t count_names(const struct result *result)
{
	size_t count = 0;

	vec_each(row, &result->rows)
		count += has_name(result, row);
	return count;
}

static void drop_name(struct result *result, struct row *row)
{
	bool by_comm = row->group.by_comm;

	group_free(&row->group);
	row->group = (struct group){ .other = true, .by_comm = by_comm };
	note_add(&result->notes, result->estimated ? NOTE_TABLE_FULL_ESTIMATE : NOTE_TABLE_FULL,
		 NULL, 0);
}

static void join_rows(struct result *result, int (*compare)(const void *, const void *))
{
	size_t kept = 0;

	vec_sort(&result->rows, compare);
	vec_each(row, &result->rows) {
		if (kept && !compare(row, &result->rows.at[kept - 1])) {
			row_merge(&result->rows.at[kept - 1], row);
			row_free(row);
		} else {
			result->rows.at[kept++] = *row;
		}
	}
	result->rows.len = kept;
}

/* A task that reuses a pid mostly has another name. */
static int compare_names(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return row_compare_keys(a, b) ?: strcmp(a->group.comm ?: "", b->group.comm ?: "");
}

void result_join_namesakes(struct result *result)
{
	join_rows(result, compare_names);
}

void result_keep_largest(struct result *result, size_t most, enum sort_key key)
{
	size_t names = 0;

	if (count_names(result) <= most)
		return;
	result_sort(result, key);
	vec_each(row, &result->rows)
		if (has_name(result, row) && ++names > most)
			drop_name(result, row);
	join_rows(result, row_compare_keys);
}

void result_merge_largest(struct result *whole, struct result *part, size_t most, enum sort_key key)
{
	result_merge(whole, part);
	if (whole->rows.len > most && count_names(whole) > most)
		result_keep_largest(whole, most / 2, key);
}

static bool has_row(const struct result *sorted, const struct row *row)
{
	return sorted->rows.len &&
	       bsearch(row, sorted->rows.at, sorted->rows.len, sizeof(*row), row_compare_keys);
}

/* Two rows of one key, as when a pid is reused, would be one series until either was renamed. */
void result_merge_counters(struct result *whole, struct result *part, size_t most)
{
	double costly_ns = COSTLY_SHARE * (double)part->duration_ns;
	size_t names = count_names(whole);

	vec_sort(&whole->rows, row_compare_keys);
	result_sort(part, SORT_CPU);
	vec_each(row, &part->rows) {
		if (!has_name(part, row) || has_row(whole, row))
			continue;
		if (names < (row_sort_value(row, SORT_CPU) >= costly_ns ? most : most / 2))
			names++;
		else
			drop_name(part, row);
	}
	join_rows(part, row_compare_keys);
	result_merge(whole, part);
}
