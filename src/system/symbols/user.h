/* Names for the frames of user stacks, also of processes that have exited or run in a container. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "model/stacks.h"

struct user_symbols;

/* Starts to follow every process's mappings. Returns 0 or a negative errno. */
int user_symbols_open(struct user_symbols **result);
void user_symbols_close(struct user_symbols *symbols); /* accepts NULL */

/* Call it before naming a batch of stacks, and several times a second. */
void user_symbols_update(struct user_symbols *symbols);

/*
 * Prints the frames, the outermost first, as safe text with a FRAME_END each. Returns false if the
 * stack seems to stop short of its thread's first function.
 */
bool user_symbols_print(struct user_symbols *symbols, const struct user_stack *stack, FILE *out);
