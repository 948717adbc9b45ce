/* Dividing the count, the CPU time and the sleeps of page faults among their kinds and files. */
#pragma once

#include "analysis/split.h"

/* The result must have its CPU time and its waits in no call. */
void add_faults(const struct evidence *evidence, const struct context *context,
		struct result *result);
