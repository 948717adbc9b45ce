/* A target that was given by the name of a unit, a container or a pod. */
#pragma once

#include "base/error.h"
#include "model/request.h"
#include "system/target/hierarchy.h"

struct named_target {
	enum group_key key; /* BY_CALL if the target has no name */
	char *name;	    /* in full, as a report has it */
	char *id;	    /* of a container that was given by its id, or else NULL */
	char *path;	    /* of its first cgroup */
};

/*
 * Finds the one that `spec` means among those that run. Returns 0, or a negative errno with the
 * candidates in `err`. Call named_free() in any case.
 */
int named_find(struct named_target *named, const struct target_spec *spec,
	       struct hierarchy *hierarchy, struct error *err);

/* Whether this cgroup is the target's, and its parent is not. */
bool named_begins_at(const struct named_target *named, struct hierarchy *hierarchy,
		     const char *path);

/* The names under which its next cgroup may be made. The caller frees them. */
text_list named_cgroup_names(const struct named_target *named, const struct hierarchy *hierarchy);

/* How far below the root that cgroup must be, or 0 if its name is enough. */
unsigned int named_depth(const struct named_target *named);

void named_free(struct named_target *named);
