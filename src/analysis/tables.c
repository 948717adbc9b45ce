#include "analysis/tables.h"

#include <string.h>

#include "analysis/merge.h"

/* Defines the row_type `name_type` from the typed functions of a row. */
#define ROW_TYPE(name, type, sort_rows)                                                            \
	static void name##_sort_any(void *rows, enum sort_key key)                                 \
	{                                                                                          \
		sort_rows(rows, key);                                                              \
	}                                                                                          \
	static double name##_value_any(const void *row, enum sort_key key)                         \
	{                                                                                          \
		return name##_sort_value(row, key);                                                \
	}                                                                                          \
	static void name##_merge_any(void *whole, const void *part)                                \
	{                                                                                          \
		name##_merge(whole, part);                                                         \
	}                                                                                          \
	static void name##_free_any(void *row)                                                     \
	{                                                                                          \
		name##_free(row);                                                                  \
	}                                                                                          \
	static const struct row_type name##_type = { sizeof(type),	  offsetof(type, group),   \
						     name##_compare_keys, name##_sort_any,         \
						     name##_value_any,	  name##_merge_any,        \
						     name##_free_any }

ROW_TYPE(row, struct row, rows_sort);
ROW_TYPE(request, struct request_row, requests_sort);

struct table result_table(struct result *result, int which)
{
	if (which == TABLE_OF_REQUESTS)
		return (struct table){ &request_type, any_vec(&result->uring.rows) };
	return (struct table){ &row_type, any_vec(&result->rows) };
}

void table_move_in(struct table table, void *row)
{
	struct any_vec *rows = table.rows;
	size_t size = table.type->size;

	rows->at = vec_extend(rows->at, rows->len, &rows->cap, size);
	memcpy(rows->at + rows->len++ * size, row, size);
	memset(row, 0, size);
}

void table_sort_by_keys(struct table table)
{
	int (*compare)(const void *, const void *) = table.type->compare_keys;
	size_t size = table.type->size, end = table.rows->len, head = 1;
	char *rows = table.rows->at;

	while (head < end && compare(rows + (head - 1) * size, rows + head * size) <= 0)
		head++;
	if (head >= end)
		return;

	size_t tail = end - head;
	AUTO_FREE char *added = xmemdup(rows + head * size, tail * size);

	qsort(added, tail, size, compare);
	while (tail) {
		bool from_head =
			head && compare(rows + (head - 1) * size, added + (tail - 1) * size) > 0;

		memcpy(rows + --end * size,
		       from_head ? rows + --head * size : added + --tail * size, size);
	}
}
