/*
 * Keeping a result small, however many groups come and go. The rows that lose their names are
 * folded into each call's `(other)` row, so totals stay exact. Rows without a group are never
 * folded, nor are those of --by kind alone, and `most` does not count them.
 */
#pragma once

#include "analysis/tables.h"

/* Whether a row with this group is one that can be folded. */
bool has_name(const struct result *result, const struct group *group);
size_t count_names(const struct result *result, struct table table);

/* Makes it the group of an `(other)` row, and notes that. */
void drop_name(struct result *result, struct group *group);

/* Adds up the rows of one key, and leaves them sorted by it. */
void join_equal_rows(struct table table);

/*
 * Adds up the rows that read alike. A group that wakes just as its row is being reclaimed has two
 * in that interval. Rows end up in no useful order.
 */
void result_join_namesakes(struct result *result);

/* Keeps the names of the `most` largest rows by `key`. Rows end up in no useful order. */
void result_keep_largest(struct result *result, size_t most, enum sort_key key);

/* A row for each call or opcode, whatever its groups, ordered by `key`. The caller frees it. */
row_list result_by_call(const struct result *result, enum sort_key key);
request_list result_by_opcode(const struct result *result, enum sort_key key);

/* A copy with those rows, and without advice, stacks or single calls. The caller frees it. */
struct result result_without_groups(const struct result *result);
