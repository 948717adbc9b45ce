/* One program or library, as it was when it was read: its functions, and how to unwind them. */
#pragma once

#include "system/symbols/debug_file.h"
#include "system/symbols/unwind.h"

struct binary;

/*
 * Reads all that it will need, and closes `fd`. The allowance must outlive it. Returns NULL if the
 * file is not ELF.
 */
struct binary *binary_open(int fd, const struct origin *origin, struct allowance *allowance);
void binary_close(struct binary *binary); /* accepts NULL */

/* The demangled name of the function at this offset in the file, or NULL. The binary owns it. */
const char *binary_function(struct binary *binary, uint64_t offset);

/* Turns `registers`, of a frame that runs at this offset, into its caller's. */
enum unwind_step binary_unwind(struct binary *binary, uint64_t offset,
			       const struct user_stack *stack, struct frame_registers *registers);
