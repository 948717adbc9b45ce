/* Placing a kernel stack: which part of the CPU time it is, and which column of a call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/frames.h"
#include "model/columns.h"

enum call_shape {
	SHAPE_PLAIN,  /* no `vfs` column: `op` begins at the stub */
	SHAPE_FILE,   /* of the read and write families */
	SHAPE_OPAQUE, /* of those too, but this kernel has no symbol for its `vfs` function */
};

struct stack {
	const enum frame_role *roles; /* the innermost first */
	size_t depth;
	bool landing; /* the innermost function has only just been called */
	bool in_call; /* taken between the sys_enter and sys_exit tracepoints */
	bool probed;  /* function probes are attached */
	bool audited; /* audit is on, whether or not anybody traces */
	enum call_shape shape;
};

struct place {
	enum cpu_part part;
	enum column column; /* if `part` is CPU_SYSCALLS */
};

struct place place_stack(const struct stack *stack);
