/* A thread's user stack at one moment, as the kernel gave it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/terms.h"

#define MAX_UNWOUND_FRAMES 256 /* of a stack that is unwound by DWARF */

/* The instruction pointer comes first. The meaning of the others depends on the processor. */
struct frame_registers {
	uint64_t at[UNWIND_REGISTERS];
};

struct user_stack {
	int pid;
	uint64_t time_ns;

	/* By frame pointers, the innermost first. */
	const uint64_t *frames;
	size_t depth;

	struct frame_registers registers;

	/* For DWARF: a copy of the memory at `base`, or NULL. */
	const unsigned char *bytes;
	uint64_t base;
	size_t size;
};
