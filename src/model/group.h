/* The groups of --by: what tells the rows of one call apart. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "bpf/terms.h"
#include "model/figures.h"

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

/* What an `(other)` row still has: the first of two keys, or else nothing. */
static inline unsigned int grouping_rest_keys(struct grouping by)
{
	return by.first && by.second ? KEY(by.first) : 0;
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
	bool other; /* it holds what a full table had no room for, and has only the first key */
	char *file_kind; /* NULL for a call without a descriptor */
	char *path;
	char *peer;
	int pid; /* 0 too for a process that our pid namespace cannot see */
	int tid;
	char *comm;
	bool by_comm; /* `comm` is a key, and not only the latest name of a thread or process */
	char *cgroup;
	char *unit; /* this and the next three are the cgroup's owners */
	char *container;
	char *pod_namespace;
	char *pod;
	bool partial; /* some of its calls may be in an `(other)` row */
	uint32_t tag; /* for finding that out; it is not saved, and 0 is none */
	bool retired; /* among counters, it holds the rows of cgroups that have gone */
};

/* A field of struct group. Copying, saving, loading, CSV and Prometheus all walk their table. */
struct group_field {
	const char *name; /* in JSON and CSV, and as a label; NULL ends the table */
	size_t offset;
	unsigned int keys; /* those of --by under which a row has it */
	bool is_id;	   /* it is an int, and not text */
};

extern const struct group_field group_fields[];

#define for_each_group_field(field)                                                                \
	for (const struct group_field *(field) = group_fields; (field)->name; (field)++)

/* A field as text, or NULL where it does not apply. The caller frees it. */
char *group_field_text(const struct group *group, const struct group_field *field);

/*
 * The part of a group that these keys stand for. It points into `group`. Where the name is a
 * thread's, the part for a process has none.
 */
struct group group_part(const struct group *group, unsigned int keys);

/* Such as a path, a kind, `nginx[1234] /a` or `(other)`; NULL for none. The caller frees it. */
char *group_label(const struct group *group);

/* `web`, `shop/cart-0` or `shop/cart-0/app`; NULL outside containers. The caller frees it. */
char *group_container_label(const struct group *group);

/* `container web`, `pod shop/cart-0` or the cgroup's path; NULL for the root. The caller frees it.
 */
char *group_place(const struct group *group);

/* Whether any of its fields applies. */
bool group_has_fields(const struct group *group);

int group_compare(const struct group *a, const struct group *b);

typedef VEC(struct group) group_list;

void groups_free(group_list *groups);

/* Overwrites `to`, which the caller frees. */
void group_copy(struct group *to, const struct group *from);
void group_free(struct group *group);
