/* Finding the separate file that has a stripped program's symbols. No server is ever asked. */
#pragma once

#include "system/symbols/elf_file.h"

/* Where a program was found. */
struct origin {
	const char *path;
	int root;      /* see root.h; it may be -1 */
	bool own_root; /* it is that of a process that runs the program, and not of an ancestor */
};

/*
 * Looks by build id and by debug link, under the origin's root and then under ours. Returns a file
 * whose build id or checksum is the right one, which the caller closes, or NULL.
 */
struct elf_file *debug_file_find(struct elf_file *program, const struct origin *origin);
