/*
 * Opening files at paths that the target controls. A root is a descriptor of a process's root
 * folder. The functions return a descriptor, which the caller closes, or -1. Then errno is
 * EACCES only if we were refused the file.
 */
#pragma once

#include <sys/types.h>

enum links {
	LINKS_WITHIN_ROOT, /* they mean what they mean to the process, so none leads out */
	LINKS_NOT_LAST,	   /* likewise, but the file itself must not be one */
	LINKS_NONE,
};

/* The root of a process that still runs. */
int root_of(pid_t pid);
int root_of_tool(void);

/*
 * Opens a file for reading, if it is a stored, regular file of 1 to `max_bytes` bytes. Anything
 * else, such as a FIFO or a device, is not even opened. `root` may be -1.
 */
int root_open(int root, const char *path, enum links links, off_t max_bytes);

/* Likewise the file that a process has mapped at exactly these addresses, even if it is deleted. */
int root_open_mapped(pid_t pid, unsigned long start, unsigned long end, off_t max_bytes);
