#include "analysis/folders.h"

#include <string.h>

#include "analysis/fold.h"
#include "analysis/merge.h"

#define LEAST_SHARE 0.04
#define WHOLE_PATH SIZE_MAX

struct entry {
	const struct row *row;
	double value;
	size_t kept; /* the bytes of its path that it goes by; 0 until that is decided */
};

typedef VEC(struct entry) entry_list;

static const char *path_of(const struct entry *entry)
{
	return entry->row->group.path;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(path_of(left), path_of(right));
}

/* The length of a path's first `depth` folders with their slashes, or 0 if it has fewer. */
static size_t folder_length(const char *path, size_t depth)
{
	const char *at = path;

	if (depth == WHOLE_PATH)
		return strlen(path) + 1;
	for (; depth && (at = strchr(at, '/')); depth--)
		at++;
	return at ? (size_t)(at - path) : 0;
}

/* The length of the deepest folder that two paths share, or WHOLE_PATH if they are the same. */
static size_t shared_length(const char *a, const char *b)
{
	size_t length = 0;

	for (size_t i = 0; a[i] == b[i]; i++) {
		if (!a[i])
			return WHOLE_PATH;
		length = a[i] == '/' ? i + 1 : length;
	}
	return length;
}

/* Decides for the paths of each folder at this depth whose undecided ones reach `least`. */
static void gather(entry_list *entries, size_t depth, double least)
{
	const struct entry *all_end = entries->at + entries->len;

	for (struct entry *first = entries->at, *end; first < all_end; first = end) {
		size_t length = first->kept ? 0 : folder_length(path_of(first), depth);
		const struct entry *last = first;
		double sum = first->value;

		for (end = first + 1;
		     length && end < all_end && !strncmp(path_of(first), path_of(end), length);
		     end++) {
			sum += end->kept ? 0 : end->value;
			last = end->kept ? last : end;
		}
		if (!length || sum < least)
			continue;
		length = shared_length(path_of(first), path_of(last));
		for (struct entry *entry = first; entry < end; entry++)
			entry->kept = entry->kept ?: length;
	}
}

static void add_copy(struct result *sum, const struct row *row, size_t kept, bool keeps_calls)
{
	struct row *copy = result_add_row(sum);
	bool is_folder = kept && kept != WHOLE_PATH;
	AUTO_FREE char *folder = is_folder ? xasprintf("%.*s*", (int)kept, row->group.path) : NULL;
	struct group group = keeps_calls ? row->group : (struct group){ .path = row->group.path };

	if (is_folder) {
		group.path = folder;
		group.file_kind = NULL;
		group.partial = false;
	}
	if (keeps_calls) {
		memcpy(copy->syscall, row->syscall, sizeof(copy->syscall));
		copy->abi = row->abi;
	}
	row_merge(copy, row);
	group_copy(&copy->group, &group);
}

row_list rows_by_folder(const struct result *result, enum sort_key key, bool keeps_calls)
{
	struct result sum = { 0 };
	entry_list entries = { 0 };
	size_t deepest = 0;
	double whole = 0;
	bool any = false;

	vec_each(row, &result->rows) {
		if (!row->group.path)
			continue;
		*vec_push(&entries) = (struct entry){ row, row_sort_value(row, key) };
		whole += row_sort_value(row, key);
		while (folder_length(row->group.path, deepest + 1))
			deepest++;
	}
	if (!entries.len || key == SORT_P99 || key == SORT_MAX || !whole) {
		vec_free(&entries);
		return sum.rows;
	}
	vec_sort(&entries, compare_paths);
	gather(&entries, WHOLE_PATH, LEAST_SHARE * whole);
	for (size_t depth = deepest; depth; depth--)
		gather(&entries, depth, depth > 1 ? LEAST_SHARE * whole : 0);
	vec_each(entry, &entries)
		any |= entry->kept && entry->kept != WHOLE_PATH;
	for (size_t i = 0; any && i < entries.len; i++)
		add_copy(&sum, entries.at[i].row, entries.at[i].kept, keeps_calls);
	vec_each(row, &result->rows)
		if (any && keeps_calls && !row->group.path)
			add_copy(&sum, row, 0, true);
	vec_free(&entries);
	join_equal_rows(result_table(&sum, TABLE_OF_CALLS));
	rows_sort(&sum.rows, key);
	return sum.rows;
}
