/* Finding the place of an interpreter's frames among the native ones. */
#pragma once

#include "system/symbols/frames.h"

/*
 * Gives each interpreted frame the index of the native frame that runs it, or the native depth if
 * that is beyond the stack's cut. They never fall. `is_loop` marks the interpreter's loops by name.
 */
void weave(const struct user_stack *stack, const struct frames *frames, const bool *is_loop,
	   size_t *hosts);
