/*
 * The limit on open files. A trace needs one for each map, program, probe, CPU and named process.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Raises our soft limit to the hard one. Call it once, before anything is opened or launched. */
void descriptors_raise_limit(void);

/* Puts the soft limit back, for a child that is about to run another program. */
void descriptors_restore_limit(void);

/* Returns 0 if this many more can be opened, or else a negative errno with `err` filled. */
int descriptors_require(size_t count, struct error *err);
