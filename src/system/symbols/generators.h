/* The processes that generate code, and what their runtimes say of it through the reader. */
#pragma once

#include "model/stacks.h"
#include "system/symbols/mapped_files.h"

/* Its owner sets the first, and zeroes the rest. */
struct generators {
	struct mapped_files *files;
	VEC(struct generator) list;
};

/* The runtime that has generated code in the stack's process, or RUNTIME_NONE if it is not known.
 */
enum runtime_id generators_runtime(struct generators *generators, const struct user_stack *stack);

/*
 * Answers ASK_GENERATED, ASK_SUBJECT or ASK_THREAD for the stack's process, as answers_frame()
 * does. An answer is reused for questions of that kind with the same key.
 */
const struct frame_answer *generators_ask(struct generators *generators,
					  const struct user_stack *stack, struct question question,
					  uint64_t key);

/* Whether the process has been found to generate code. */
bool generators_know(struct generators *generators, const struct user_stack *stack);

/* Lets old answers expire. Call it several times a second. */
void generators_tick(struct generators *generators);

void generators_free(struct generators *generators);
