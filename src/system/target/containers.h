/*
 * The names of containers and pods, from what their runtimes and the kubelet leave on disk. Their
 * files hold a container's environment too, so nothing of them is kept but names.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/group.h"

struct container {
	char *id;	    /* a container's, or a pod's uid */
	struct group names; /* a pod has no `container` */
	uint64_t reading;   /* the last that found it */
};

/* All zeros is one that has read nothing. Names stay when their files have gone. */
struct containers {
	VEC(struct container) all; /* ascending by id */
	uint64_t reading;
	const char *const *roots; /* where to look for the machine's files; NULL for / and /host */
	bool watches;
	int inotify_fd; /* with `watches`: readable when there may be more to read */
};

/* Reads the names that are on disk now. What cannot be read is left out. */
void containers_read(struct containers *containers);

/* From the next reading on. Returns 0 or a negative errno. */
int containers_watch(struct containers *containers);

/* NULL if it is not known. The pointer holds until the next change. */
const struct container *containers_find(const struct containers *containers, const char *id);

/* Keeps a copy of the names, unless the id has some. */
void containers_add(struct containers *containers, const char *id, struct group names);

void containers_free(struct containers *containers);
