/* A result's lists of rows, for code that treats them alike: merging, and folding. */
#pragma once

#include "model/result.h"

/* Each kind of row begins with the name of its call or opcode. */
struct row_type {
	size_t size;
	size_t group_offset;
	int (*compare_keys)(const void *left, const void *right);
	void (*sort)(void *rows, enum sort_key key);
	double (*value)(const void *row, enum sort_key key);
	void (*merge)(void *whole, const void *part);
	void (*release)(void *row);
};

struct table {
	const struct row_type *type;
	struct any_vec *rows;
};

enum {
	TABLE_OF_CALLS,
	TABLE_OF_REQUESTS,
	RESULT_TABLES
};

struct table result_table(struct result *result, int which);

#define for_each_table_row(row, table)                                                             \
	for (char *(row) = (table).rows->at;                                                       \
	     (table).rows->len &&                                                                  \
	     (row) < (table).rows->at + (table).rows->len * (table).type->size;                    \
	     (row) += (table).type->size)

static inline struct group *table_group(struct table table, void *row)
{
	return &FIELD_OF(struct group, row, table.type->group_offset);
}

/* Appends a row, and leaves zeros in its place. */
void table_move_in(struct table table, void *row);

/* It is quick where only the last rows are out of order, as after a merge. */
void table_sort_by_keys(struct table table);
