/* Placing a kernel stack: which part of the CPU time it is, and which column of a call. */
#pragma once

#include "model/evidence.h"
#include "model/frames.h"

enum call_shape {
	SHAPE_PLAIN,  /* no `vfs` column: `op` begins at the stub */
	SHAPE_CLOSE,  /* the same, but some kernels defer its work to the way out */
	SHAPE_FILE,   /* of the read and write families */
	SHAPE_OPAQUE, /* of those too, but this kernel has no symbol for its `vfs` function */
};

struct place {
	enum cpu_part part;
	enum column column; /* if `part` is CPU_SYSCALLS */
	bool late;	    /* `op` that runs after sys_exit, where the clock does not see it */
	bool counts_fault;  /* CPU_TRACER that no calibration foresees */
};

/* `tally` may be NULL, for a call that is not known. */
enum call_shape call_shape(const struct evidence *evidence, const struct tally *tally);

/* The role of each of a list's functions. The caller frees the array. */
enum frame_role *frame_roles(const struct stack_list *list);

/* The part of each of a list's functions, or less than FIRST_PART. The caller frees the array. */
enum part *frame_parts(const struct stack_list *list);

/* The index of the frame that names the subsystem of a stack in `op`, or its depth if none does. */
size_t naming_frame(const struct stack *stack, const enum frame_role *roles,
		    const enum part *parts);

/* That frame's part, or PART_OTHER. */
enum part stack_part(const struct stack *stack, const enum frame_role *roles,
		     const enum part *parts);

/* `roles` are those of the stack's list. */
struct place place_stack(const struct stack *stack, const enum frame_role *roles,
			 enum call_shape shape);
