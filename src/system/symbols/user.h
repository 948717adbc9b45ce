/* Names for the frames of user stacks, also of processes that have exited or run in a container. */
#pragma once

#include <stdio.h>

#include "model/notes.h"
#include "model/stacks.h"

struct user_symbols;

/* Starts the reader, and to follow every process's mappings. Returns 0 or a negative errno. */
int user_symbols_open(struct user_symbols **result);
void user_symbols_close(struct user_symbols *symbols); /* accepts NULL */

/* The most frames that the kernel finds by frame pointers. */
uint32_t user_symbols_walk_limit(const struct user_symbols *symbols);

/*
 * Call it before naming a batch of stacks, and several times a second. The next three wait for the
 * reader until `until_ns` on the monotonic clock at most.
 */
void user_symbols_update(struct user_symbols *symbols, uint64_t until_ns);

/*
 * Prints the frames, the outermost first, as safe text with a FRAME_END each. Returns those of
 * STACK_SHORT and the STACK_CUT flags that apply, and STACK_LATE if the reader was late, so that
 * another try may give more.
 */
uint32_t user_symbols_print(struct user_symbols *symbols, const struct user_stack *stack,
			    FILE *out);

/* Reads a thread's memory through the reader, since a fault there can hang. Returns how much. */
size_t user_symbols_read_memory(struct user_symbols *symbols, int tid, uint64_t address, void *to,
				size_t size);

/* Says why frames have lacked names, where there is a cause to name. */
void user_symbols_add_notes(const struct user_symbols *symbols, note_list *notes);
