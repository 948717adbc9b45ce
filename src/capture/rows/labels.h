/* From the programs' labels to the names of groups. The caller frees each group that is filled. */
#pragma once

#include "capture/rows/deferred_map.h"

#define GROUPED_RECORDS 12288 /* rows of --by with any key but `kind` */

struct labels {
	unsigned int keys; /* of --by */
	unsigned int rest_keys;
	struct deferred_map of_groups;
	struct deferred_map long_names;
};

/* Before loading: tells the programs the keys, and sizes the maps for so many rows. */
void labels_prepare(struct loader *loader, struct grouping by, uint32_t rows);

/* Before loading: lets the programs read the names that calls are given. */
void labels_read_names(struct loader *loader);

/* The caller releases it with labels_free(). */
struct labels labels_of(const struct loader *loader);
void labels_free(struct labels *labels);

/*
 * Removes the labels and long names that none of these groups needs, and returns whether there were
 * any. It adds to the list.
 */
bool labels_sweep(struct labels *labels, key_list *groups);

/* For the row with this key. */
void describe_group(const struct labels *labels, const struct row_key *key, struct group *group);

/* Sets the kind, path and peer. `long_name` is for a label of FORM_LONG_NAME, and may be NULL. */
void describe_subject(const struct label *label, const struct name *long_name, struct group *group);
