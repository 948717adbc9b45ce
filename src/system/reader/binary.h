/* One program or library, as it was when it was read: its functions, and how to unwind them. */
#pragma once

#include <stddef.h>

#include "system/reader/allowance.h"
#include "system/reader/shared.h"

struct binary;

/* Closes `fd`. Returns false if the file is not ELF. */
bool binary_identify(int fd, struct allowance *allowance, struct identity *identity);

/*
 * `fds` holds the program, and then files of which one may be its debug file. It closes those that
 * it uses, and leaves -1 for them. It reads all that it will need. The allowance must outlive it.
 * Returns NULL if the program is not ELF.
 */
struct binary *binary_open(int *fds, size_t count, struct allowance *allowance);
void binary_close(struct binary *binary); /* accepts NULL */

/* The demangled name of the function at this offset in the file, or NULL. The binary owns it. */
const char *binary_function(struct binary *binary, uint64_t offset);

/* How to unwind a frame that runs at this offset. */
struct unwind_rule binary_rule(struct binary *binary, uint64_t offset);
