/* A folder for an experiment's files, as the working directory. Nothing of it stays behind. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct scratch {
	char *path;   /* NULL until it exists */
	int previous; /* the working directory before */
	bool on_disk;
	sigset_t mask;
};

/*
 * Returns 0, or a negative errno with `err` filled. Either way it blocks SIGINT, SIGTERM and SIGHUP
 * until the caller calls scratch_leave().
 */
int scratch_enter(struct scratch *scratch, struct error *err);
void scratch_leave(struct scratch *scratch);
