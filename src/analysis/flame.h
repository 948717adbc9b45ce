/* The stacks of a flame graph: from the program's frames, through its call, into the kernel. */
#pragma once

#include "analysis/cpu.h"

/* Adds them to `result`, whose rows are complete. */
void add_flame_stacks(const struct evidence *evidence, const struct context *context,
		      const struct call_totals *totals, struct result *result);
