/* The stacks of a flame graph: from the program's frames, through its call, into the kernel. */
#pragma once

#include "analysis/split.h"

/* Adds them to `result`, whose rows are complete. `entry_share` of a sample in `entry` is the
 * call's. */
void add_flame_stacks(const struct evidence *evidence, const struct context *context,
		      double entry_share, struct result *result);
