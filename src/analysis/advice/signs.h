/* Finds the signs that causes need and that no row holds. */
#pragma once

#include "analysis/split.h"

/* The result has its rows and its waits. Signs of the calls that -e hides are left out. */
void add_signs(const struct evidence *evidence, const struct context *context,
	       struct result *result);
