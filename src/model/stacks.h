/* A thread's user stack at one moment, as the kernel gave it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/terms.h"

#define MAX_UNWOUND_FRAMES 256 /* of a stack that is unwound by DWARF */

/* The instruction pointer comes first. The meaning of the others depends on the processor. */
struct frame_registers {
	uint64_t at[UNWIND_REGISTERS];
	bool is_32_bit;
};

struct user_stack {
	int pid;
	uint64_t time_ns;

	/* By frame pointers, the innermost first. */
	const uint64_t *frames;
	size_t depth;

	struct frame_registers registers;
	bool in_call; /* the instruction pointer is past that of a system call */

	/* A copy of the memory at `base`, or NULL. From `second_at` on, unless that is 0, of
	 * another. */
	const unsigned char *bytes;
	uint64_t base;
	size_t size;
	size_t second_at;
	uint64_t second_base;

	/* The frames that an interpreter keeps off the stack, the innermost first. */
	const struct interpreted_frame *interpreted;
	size_t interpreted_depth;
	bool interpreted_is_cut;
};
