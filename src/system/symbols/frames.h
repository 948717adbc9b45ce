/* The frames on a thread's stack, before they have names. */
#pragma once

#include "model/request.h"
#include "system/symbols/generators.h"

struct frame {
	uint64_t address; /* within the instruction that the function is at */
	struct mapping mapping;
	uint64_t sp, end; /* its part of the stack; 0 by frame pointers alone */
	uint64_t subject; /* as in struct frame_facts, or 0 */
	bool in_call;	  /* `address` is the last byte of a call */
	bool is_signal;	  /* the code that a signal's handler returns to */
};

/* The innermost frame comes first. */
struct frames {
	size_t depth;
	uint32_t cut; /* the flag of what ended it early, or 0 */
	struct frame at[MAX_UNWOUND_FRAMES];
};

/* Its owner sets all of it. */
struct unwinder {
	struct mapped_files *files;
	struct generators *generators;
	enum unwind_choice choice;
	uint32_t walk_limit; /* the most frames that the kernel finds by frame pointers */
};

void frames_find(const struct unwinder *unwinder, const struct user_stack *stack,
		 struct frames *frames);

/* What the frame's file says of it, as answers_frame() does. */
const struct frame_answer *frame_in_file(const struct unwinder *unwinder,
					 const struct user_stack *stack, const struct frame *frame,
					 bool with_rule);

/* Whether no file holds its code. */
bool frame_is_generated(const struct frame *frame);

/* What the runtime that generated it says. */
const struct frame_answer *frame_by_runtime(const struct unwinder *unwinder,
					    const struct user_stack *stack,
					    const struct frame *frame);
