/* The groups of --by: what tells the rows of one call apart. */
#pragma once

#include <stdbool.h>

#include "bpf/terms.h"

extern const char *const group_key_names[GROUP_KEY_COUNT];

/* Rows differ by both keys. A table has a total for each value of the first. */
struct grouping {
	enum group_key first;
	enum group_key second; /* BY_CALL if there is only one */
};

/* The set of its keys, without BY_CALL. */
static inline unsigned int grouping_keys(struct grouping by)
{
	return (KEY(by.first) | KEY(by.second)) & ~KEY(BY_CALL);
}

struct grouping_name {
	char text[24];
};

/* `file`, or `process,file`. */
struct grouping_name grouping_name(struct grouping by);

/* The reverse. Returns false unless `name` is one key, or two different ones with a comma. */
bool grouping_parse(const char *name, struct grouping *by);

/* The name of a call or a group that holds what a full table had no room for. */
#define OTHER_LABEL "(other)"

/* What a row is of, besides its call. Each is NULL or 0 where it does not apply. */
struct group {
	bool other;	 /* it holds what a full table had no room for */
	char *file_kind; /* NULL for a call without a descriptor */
	char *path;
	char *peer;
	int pid; /* 0 too for a process that our pid namespace cannot see */
	int tid;
	char *comm;
	bool by_comm; /* `comm` is a key, and not only the latest name of a thread or process */
	char *cgroup;
};

/*
 * The part of a group that these keys stand for. It points into `group`. Where the name is a
 * thread's, the part for a process has none.
 */
struct group group_part(const struct group *group, unsigned int keys);

/* Such as a path, a kind, `nginx[1234] /a` or `(other)`; NULL for none. The caller frees it. */
char *group_label(const struct group *group);

int group_compare(const struct group *a, const struct group *b);

/* Overwrites `to`, which the caller frees. */
void group_copy(struct group *to, const struct group *from);
void group_free(struct group *group);
