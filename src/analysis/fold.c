#include "analysis/fold.h"

#include <string.h>

#include "analysis/merge.h"
#include "analysis/merge_threads.h"
#include "analysis/tables.h"

bool has_name(const struct result *result, const struct group *group)
{
	return grouping_keys(result->by) != KEY(BY_KIND) && group_has_fields(group);
}

size_t count_names(const struct result *result, struct table table)
{
	size_t count = 0;

	for_each_table_row(row, table)
		count += has_name(result, table_group(table, row));
	return count;
}

void drop_name(struct result *result, struct group *group)
{
	bool by_comm = group->by_comm;

	group_free(group);
	*group = (struct group){ .other = true, .by_comm = by_comm };
	note_add(&result->notes, result->estimated ? NOTE_TABLE_FULL_ESTIMATE : NOTE_TABLE_FULL,
		 NULL, 0);
}

static int compare_keys(const void *left, const void *right, void *table)
{
	return ((struct table *)table)->type->compare_keys(left, right);
}

/* A task that reuses a pid mostly has another name. */
static int compare_names(const void *left, const void *right, void *context)
{
	struct table table = *(struct table *)context;

	return compare_keys(left, right, context)
		       ?: strcmp(table_group(table, (void *)left)->comm ?: "",
				 table_group(table, (void *)right)->comm ?: "");
}

static void join_rows(struct table table, int (*compare)(const void *, const void *, void *))
{
	size_t size = table.type->size, kept = 0;
	char *rows = table.rows->at;

	if (table.rows->len)
		qsort_r(rows, table.rows->len, size, compare, &table);
	for_each_table_row(row, table) {
		if (kept && !compare(row, rows + (kept - 1) * size, &table)) {
			table.type->merge(rows + (kept - 1) * size, row);
			table.type->release(row);
		} else {
			memmove(rows + kept++ * size, row, size);
		}
	}
	table.rows->len = kept;
}

void join_equal_rows(struct table table)
{
	join_rows(table, compare_keys);
}

void result_join_namesakes(struct result *result)
{
	for (int which = 0; which < RESULT_TABLES; which++)
		join_rows(result_table(result, which), compare_names);
}

void result_keep_largest(struct result *result, size_t most, enum sort_key key)
{
	for (int which = 0; which < RESULT_TABLES; which++) {
		struct table table = result_table(result, which);
		size_t names = 0;

		if (count_names(result, table) <= most)
			continue;
		table.type->sort(table.rows, key);
		for_each_table_row(row, table)
			if (has_name(result, table_group(table, row)) && ++names > most)
				drop_name(result, table_group(table, row));
		join_rows(table, compare_keys);
	}
}

row_list result_by_call(const struct result *result, enum sort_key key)
{
	struct result sum = { 0 };

	vec_each(row, &result->rows) {
		struct row *bare = NULL;

		vec_each(known, &sum.rows)
			if (!bare && known->abi == row->abi &&
			    !strcmp(known->syscall, row->syscall))
				bare = known;
		bare = bare ?: result_add_row(&sum);
		memcpy(bare->syscall, row->syscall, sizeof(bare->syscall));
		bare->abi = row->abi;
		row_merge(bare, row);
	}
	rows_sort(&sum.rows, key);
	return sum.rows;
}

request_list result_by_opcode(const struct result *result, enum sort_key key)
{
	struct result sum = { 0 };

	vec_each(row, &result->uring.rows) {
		struct request_row *bare = vec_push(&sum.uring.rows);

		*bare = request_blank(row->opcode);
		request_merge(bare, row);
	}
	join_rows(result_table(&sum, TABLE_OF_REQUESTS), compare_keys);
	requests_sort(&sum.uring.rows, key);
	return sum.uring.rows;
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
		.threads = { result->threads.measured, .outside.calls = NAN },
		.faults.counted = result->faults.counted,
	};

	copy.uring.rows = result_by_opcode(result, SORT_CPU);
	memcpy(copy.cpu_ns, result->cpu_ns, sizeof(copy.cpu_ns));
	copy.threads.outside.has_parts = result->threads.outside.has_parts;
	thread_time_merge(&copy.threads, &result->threads);
	faults_merge(&copy.faults, &result->faults);
	bottlenecks_merge(&copy.bottlenecks, &result->bottlenecks, 1);
	signs_add_all(&copy.signs, &result->signs);
	notes_add_all(&copy.notes, &result->notes);
	return copy;
}
