/* Where the separate file with a stripped program's symbols may be. No server is ever asked. */
#pragma once

#include <stddef.h>

#include "system/reader/shared.h"

/* Where a program was found. */
struct origin {
	int fd;
	const char *path;
	int root;      /* see root.h; it may be -1 */
	bool own_root; /* it is that of a process that runs the program, and not of an ancestor */
};

/*
 * Opens the files that the program's build id and debug link lead to, under the origin's root and
 * then under ours. Returns how many it put in `fds`, which the caller closes. The reader checks
 * them.
 */
size_t debug_files_open(const struct identity *identity, const struct origin *origin,
			int fds[MAX_DEBUG_FILES]);
