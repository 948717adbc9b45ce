/* Names for the frames of user stacks, also of processes that have exited or run in a container. */
#pragma once

#include <stdio.h>

#include "model/stacks.h"

struct user_symbols;

/* Starts to follow every process's mappings. Returns 0 or a negative errno. */
int user_symbols_open(struct user_symbols **result);
void user_symbols_close(struct user_symbols *symbols); /* accepts NULL */

/* The most frames that the kernel finds by frame pointers. */
uint32_t user_symbols_walk_limit(const struct user_symbols *symbols);

/* Call it before naming a batch of stacks, and several times a second. */
void user_symbols_update(struct user_symbols *symbols);

/*
 * Prints the frames, the outermost first, as safe text with a FRAME_END each. Returns those of
 * STACK_SHORT and the STACK_CUT flags that apply.
 */
uint32_t user_symbols_print(struct user_symbols *symbols, const struct user_stack *stack,
			    FILE *out);
