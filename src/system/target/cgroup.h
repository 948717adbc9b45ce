/* A cgroup of the v2 hierarchy, as a target. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

#define CGROUP_ROOT_ID 1

/*
 * `path` is its folder, or its path from the hierarchy's root as /proc/PID/cgroup gives it. Returns
 * a descriptor of the folder, or a negative errno.
 */
int cgroup_open(const char *path, uint64_t *id, struct error *err);

bool cgroup_removed(int fd);

/*
 * Where /proc/PID/mounts has the hierarchy, or NULL. A mount of all of it comes before one of a
 * container's own part. The caller frees it.
 */
char *cgroup_find_root(FILE *mounts);

/* Likewise, for this process. */
char *cgroup_root(void);

/* Whether any process is in the cgroup with this path under `root`, or below it. */
bool cgroup_is_populated(const char *root, const char *path);
