/* The rungs that user space can time by itself, with no probes and no privileges. */
#pragma once

#include "model/rungs.h"
#include "system/timing/readable.h"

/*
 * Fills the rungs from RUNG_UNKNOWN_CALL to RUNG_USER, each from `count` calls timed one by one.
 * Under seccomp, which may kill for an unknown number, getuid() stands in for the first. Returns 0,
 * or a negative errno with `err` filled.
 */
int ladder_time(const struct readable *readable, unsigned int count, struct rungs *rungs,
		struct error *err);
