/* The machine's cgroups and their owners, with those that have lately gone. */
#pragma once

#include "system/target/containers.h"

struct known_cgroup {
	uint64_t id;
	char *path;
	uint64_t removed_ns; /* on the monotonic clock; 0 while it is there */
};

/* All zeros is one that knows nothing yet. It reads no more than it is asked for. */
struct hierarchy {
	VEC(struct known_cgroup) cgroups; /* ascending by id */
	char *root;			  /* where it is mounted, once it has been walked */
	bool is_whole;			  /* that is all of it, and not a container's part */
	struct containers containers;
	bool has_fresh_names; /* cleared, it lets the next unknown container cause a reading */
};

/* Learns of all that are there now, and takes the others for removed. */
void hierarchy_walk(struct hierarchy *hierarchy);

/* Learns of one. The name of its container is read at once, as that may soon be gone. */
void hierarchy_add(struct hierarchy *hierarchy, uint64_t id, const char *path, bool removed);

/* NULL if it is not known. The pointer holds until the next change. */
const struct known_cgroup *hierarchy_find(const struct hierarchy *hierarchy, uint64_t id);

/*
 * A group with the path and its owners, which the caller frees. A container whose name cannot be
 * had goes by the start of its id, and such a pod by its uid.
 */
struct group hierarchy_describe(struct hierarchy *hierarchy, const char *path);

/* The groups of those that were there at `since_ns` or later. The caller frees them. */
group_list hierarchy_present(struct hierarchy *hierarchy, uint64_t since_ns);

void hierarchy_free(struct hierarchy *hierarchy);
