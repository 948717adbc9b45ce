/* One step up a copied stack, by a rule that the reader has given. */
#pragma once

#include "model/stacks.h"
#include "system/reader/shared.h"

enum unwind_step {
	UNWIND_ROOT,	    /* this is the first function */
	UNWIND_STUCK,	    /* it has no rule that can be followed */
	UNWIND_OUT_OF_COPY, /* the way back is in memory that was not copied */
	UNWIND_CALLER,	    /* the instruction pointer is now a return address */
	UNWIND_INTERRUPTED, /* this was a signal's frame, and it is the next instruction to run */
};

/* Turns a frame's `registers` into its caller's. The rule may hold anything. */
enum unwind_step unwind_frame(const struct unwind_rule *rule, const struct user_stack *stack,
			      struct frame_registers *registers);

/*
 * Works out a term, in which `frame_base` is the canonical frame address. Returns 0, -EFAULT if it
 * reads outside the copy, or -EINVAL. If it fails, it leaves `value` alone.
 */
int unwind_evaluate(struct unwind_term term, const struct user_stack *stack,
		    const struct frame_registers *registers, uint64_t frame_base, uint64_t *value);

/* The rule for a frame that has no other, if its frame pointer can be one. */
struct unwind_rule unwind_by_frame_pointer(const struct frame_registers *registers);
