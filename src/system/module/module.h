/*
 * The kernel module, if someone has loaded it: nothing here does. The first two functions fail with
 * a negative errno and `err` filled.
 */
#pragma once

#include "kmod/shared.h"
#include "model/rungs.h"
#include "system/timing/readable.h"

/* Returns a descriptor, which the caller closes, of a module that is willing to serve us. */
int module_open(struct error *err);

/*
 * Fills the rungs from RUNG_DISPATCHER on, each from `count` reads, and returns 0. One that the
 * module could not find in this kernel is NAN.
 */
int module_time_read(int module_fd, const struct readable *readable, unsigned int count,
		     struct rungs *rungs, struct error *err);

/* These two return 0 or a negative errno. */
int module_time_clock(int module_fd, unsigned int count, double *ticks, long *seconds);
int module_run_chain(int module_fd, struct kmod_chain *chain);

/* Maps the shared page for the rest of this process's life, and gives the pid in it, or NULL. */
const volatile int *module_map_pid(int module_fd);
