/* A thread's user stack at one moment, as the kernel gave it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct frame_registers {
	uint64_t ip;
	uint64_t sp;
	uint64_t bp;
	uint64_t bx;
};

struct user_stack {
	int pid;
	uint64_t time_ns;

	/* By frame pointers, the innermost first. */
	const uint64_t *frames;
	size_t depth;

	/* For DWARF: the registers, and a copy of the memory at `base`, or NULL. */
	struct frame_registers registers;
	const unsigned char *bytes;
	uint64_t base;
	size_t size;
};
