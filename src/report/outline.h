/* The order in which tables show rows: under --by, each group with its total and then its calls. */
#pragma once

#include "model/result.h"

struct outline_line {
	const struct row *row; /* NULL for the title of a group whose one row is its total */
	bool is_title;
	char *call;  /* NULL in a title, and where the title has it */
	char *group; /* what the title does not say; NULL for nothing */
};

struct outline {
	bool has_titles;
	VEC(struct outline_line) lines;
	VEC(struct row *) totals;
};

/*
 * Lays out the result's first `shown` rows, which are in the order of `sort`. A total covers the
 * rows that are left out too. The outline points into the result, and the caller frees it.
 */
struct outline outline_of(const struct result *result, size_t shown, enum sort_key sort);
void outline_free(struct outline *outline);

/* A group's value of one of the keys, such as `/a` or `(no file)`. The caller frees it. */
char *outline_key_label(const struct group *group, struct grouping by, enum group_key key);
