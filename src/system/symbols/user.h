/* Names for the frames of user stacks, also of processes that have exited or run in a container. */
#pragma once

#include "model/notes.h"
#include "model/request.h"
#include "model/stacks.h"

struct user_symbols;

/* Starts the reader, and to follow every process's mappings. Returns 0 or a negative errno. */
int user_symbols_open(struct user_symbols **result, enum unwind_choice choice);
void user_symbols_close(struct user_symbols *symbols); /* accepts NULL */

/* The most frames that the kernel finds by frame pointers. */
uint32_t user_symbols_walk_limit(const struct user_symbols *symbols);

/*
 * Call it before naming a batch of stacks, and several times a second. The others wait for the
 * reader until `until_ns` on the monotonic clock at most.
 */
void user_symbols_update(struct user_symbols *symbols, uint64_t until_ns);

/* Keeps a SENT_CODE. Returns the salt that the programs should put into keys from now on. */
uint32_t user_symbols_add_code(struct user_symbols *symbols, const void *record, size_t size);

struct user_frames {
	char *text; /* the outermost first, as safe text with a FRAME_END each; the caller frees it
		     */
	uint32_t caller; /* which of them, from 1, is most the program's own; 0 if none is */
	uint32_t flags;	 /* STACK_SHORT, or what cut it; STACK_LATE if another try may give more */
};

struct user_frames user_symbols_name(struct user_symbols *symbols, const struct user_stack *stack);

/* After that: the thread's name as its runtime has it, or else `comm`. The caller frees it. */
char *user_symbols_thread_name(struct user_symbols *symbols, const struct user_stack *stack,
			       uint32_t tid, const char *comm);

/* Whether the reader has been late since the last stack's naming began. */
bool user_symbols_were_late(const struct user_symbols *symbols);

/* Gives a sleeping thread's stack its interpreted frames. They hold until the next call. */
void user_symbols_read_interpreted(struct user_symbols *symbols, int tid, uint64_t thread_block,
				   struct user_stack *stack);

/* Reads a thread's memory through the reader, since a fault there can hang. Returns how much. */
size_t user_symbols_read_memory(struct user_symbols *symbols, int tid, uint64_t address, void *to,
				size_t size);

/* Says why frames have lacked names, where there is a cause to name. */
void user_symbols_add_notes(struct user_symbols *symbols, note_list *notes);
