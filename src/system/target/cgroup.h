/* A cgroup of the v2 hierarchy, as a target. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * `path` is its folder, or its path from the hierarchy's root as /proc/PID/cgroup gives it. Returns
 * a descriptor of the folder, or a negative errno.
 */
int cgroup_open(const char *path, uint64_t *id, struct error *err);

bool cgroup_removed(int fd);

/* Where /proc/PID/mounts has the hierarchy, or NULL. The caller frees it. */
char *cgroup_find_root(FILE *mounts);

/*
 * The path of a process's cgroup, as /proc has it. NULL if the process has gone, or has moved out
 * of the cgroup with this id. The caller frees it.
 */
char *cgroup_path_of(pid_t pid, uint64_t id);
