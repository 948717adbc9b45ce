/* One ELF file, through libdw: its function names, and how to unwind its frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/stacks.h"

struct binary;

/* Takes over `fd`. `path` helps to find a separate debug file. Returns NULL if it is not ELF. */
struct binary *binary_open(int fd, const char *path);
void binary_close(struct binary *binary); /* accepts NULL */

/* The demangled name of the function at this offset in the file, or NULL. The binary owns it. */
const char *binary_function(struct binary *binary, uint64_t offset);

/*
 * Turns `registers`, of a frame that runs at this offset, into its caller's. Returns false at the
 * end of the stack or of the copy, or where the file does not say how.
 */
bool binary_unwind(struct binary *binary, uint64_t offset, const struct user_stack *stack,
		   struct frame_registers *registers);
