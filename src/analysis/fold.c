#include "analysis/fold.h"

#include <string.h>

#include "analysis/merge.h"

#define COSTLY_SHARE 0.01 /* of a CPU */

static bool has_name(const struct result *result, const struct row *row)
{
	return grouping_keys(result->by) != KEY(BY_KIND) && !row->group.other &&
	       group_compare(&row->group, &(struct group){ 0 });
}

static size_t count_names(const struct result *result, const row_list *rows)
{
	size_t count = 0;

	vec_each(row, rows)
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

static void join_rows(row_list *rows, int (*compare)(const void *, const void *))
{
	size_t kept = 0;

	vec_sort(rows, compare);
	vec_each(row, rows) {
		if (kept && !compare(row, &rows->at[kept - 1])) {
			row_merge(&rows->at[kept - 1], row);
			row_free(row);
		} else {
			rows->at[kept++] = *row;
		}
	}
	rows->len = kept;
}

/* A task that reuses a pid mostly has another name. */
static int compare_names(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return row_compare_keys(a, b) ?: strcmp(a->group.comm ?: "", b->group.comm ?: "");
}

void result_join_namesakes(struct result *result)
{
	join_rows(&result->rows, compare_names);
	join_rows(&result->uring.rows, compare_names);
}

/* If `rows` has more than `limit` names, it keeps `most`. */
static void keep_largest(struct result *result, row_list *rows, size_t limit, size_t most,
			 enum sort_key key)
{
	size_t names = 0;

	if (rows->len <= limit || count_names(result, rows) <= limit)
		return;
	rows_sort(rows, key);
	vec_each(row, rows)
		if (has_name(result, row) && ++names > most)
			drop_name(result, row);
	join_rows(rows, row_compare_keys);
}

void result_keep_largest(struct result *result, size_t most, enum sort_key key)
{
	keep_largest(result, &result->rows, most, most, key);
	keep_largest(result, &result->uring.rows, most, most, key);
}

void result_merge_largest(struct result *whole, struct result *part, size_t most, enum sort_key key)
{
	result_merge(whole, part);
	keep_largest(whole, &whole->rows, most, most / 2, key);
	keep_largest(whole, &whole->uring.rows, most, most / 2, key);
}

static bool has_row(const row_list *sorted, const struct row *row)
{
	return sorted->len && bsearch(row, sorted->at, sorted->len, sizeof(*row), row_compare_keys);
}

/* Two rows of one key, as when a pid is reused, would be one series until either was renamed. */
static void admit_names(const struct result *whole, row_list *known, struct result *part,
			row_list *added, size_t most)
{
	double costly_ns = COSTLY_SHARE * (double)part->duration_ns;
	size_t names = count_names(whole, known);

	vec_sort(known, row_compare_keys);
	rows_sort(added, SORT_CPU);
	vec_each(row, added) {
		if (!has_name(part, row) || has_row(known, row))
			continue;
		if (names < (row_sort_value(row, SORT_CPU) >= costly_ns ? most : most / 2))
			names++;
		else
			drop_name(part, row);
	}
	join_rows(added, row_compare_keys);
}

void result_merge_counters(struct result *whole, struct result *part, size_t most)
{
	admit_names(whole, &whole->rows, part, &part->rows, most);
	admit_names(whole, &whole->uring.rows, part, &part->uring.rows, most);
	/* Counters run from the start, but a note tells of the present. */
	notes_blend(&whole->notes, &part->notes, 1);
	result_merge(whole, part);
}

row_list rows_by_call(const row_list *rows, enum sort_key key)
{
	row_list calls = { 0 };

	vec_each(row, rows) {
		struct row bare = row_blank();

		memcpy(bare.syscall, row->syscall, sizeof(bare.syscall));
		bare.abi = row->abi;
		bare.is_request = row->is_request;
		row_merge(&bare, row);
		*vec_push(&calls) = bare;
	}
	join_rows(&calls, row_compare_keys);
	rows_sort(&calls, key);
	return calls;
}

row_list result_by_call(const struct result *result, enum sort_key key)
{
	return rows_by_call(&result->rows, key);
}

struct result result_without_groups(const struct result *result)
{
	struct result copy = {
		.engine = result->engine,
		.probe_type = result->probe_type,
		.ending = result->ending,
		.estimated = result->estimated,
		.seccomp = result->seccomp,
		.target = xstrdup_or_null(result->target),
		.debugger = xstrdup_or_null(result->debugger),
		.started_unix_ns = result->started_unix_ns,
		.duration_ns = result->duration_ns,
		.lost = result->lost,
		.tracer_ns_per_call = result->tracer_ns_per_call,
		.rows = result_by_call(result, SORT_CPU),
		.uring = result->uring,
	};

	copy.uring.rows = rows_by_call(&result->uring.rows, SORT_CPU);
	memcpy(copy.cpu_ns, result->cpu_ns, sizeof(copy.cpu_ns));
	notes_add_all(&copy.notes, &result->notes);
	return copy;
}
