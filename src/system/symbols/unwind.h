/*
 * One step up a copied stack, by the rules of DWARF. libdw's own unwinder wants a session for each
 * process, which would read libc anew for each, while these tables are per file.
 */
#pragma once

#include <elfutils/libdw.h>

#include "model/stacks.h"

enum unwind_step {
	UNWIND_NO_RULE,	    /* the table does not cover the address */
	UNWIND_END,	    /* this is the first function, or its rule cannot be followed */
	UNWIND_OUT_OF_COPY, /* the way back is in memory that was not copied */
	UNWIND_CALLER,	    /* the instruction pointer is now a return address */
	UNWIND_INTERRUPTED, /* this was a signal's frame, and it is the next instruction to run */
};

/* Turns `registers`, of a frame at this address of the file, into its caller's. `table` may be
 * NULL. */
enum unwind_step unwind_frame(Dwarf_CFI *table, uint64_t address, const struct user_stack *stack,
			      struct frame_registers *registers);

/*
 * Works out a DWARF expression, in which `frame_base` is the canonical frame address. Returns 0,
 * -EFAULT if it reads outside the copy, or -EINVAL.
 */
int unwind_evaluate(const Dwarf_Op *ops, size_t count, const struct user_stack *stack,
		    const struct frame_registers *registers, uint64_t frame_base, uint64_t *result);
