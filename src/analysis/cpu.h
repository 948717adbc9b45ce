/* The split of a target's whole CPU time. */
#pragma once

#include "analysis/split.h"

/* Fills `cpu_ns`, given that of all rows, and notes what qualifies it. */
void split_cpu_time(const struct context *context, double in_calls_ns, struct result *result);
