/*
 * The kernel module, if someone has loaded it: nothing here does. Both functions fail with a
 * negative errno and `err` filled.
 */
#pragma once

#include "model/rungs.h"
#include "system/timing/source.h"

/* Returns a descriptor, which the caller closes, of a module that is willing to serve us. */
int module_open(struct error *err);

/*
 * Fills the rungs from RUNG_DISPATCHER on, each from `count` reads, and returns 0. One that the
 * module could not find in this kernel is NAN.
 */
int module_time_read(int module_fd, const struct source *source, unsigned int count,
		     struct rungs *rungs, struct error *err);
