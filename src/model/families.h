/* The calls that get every column, and where in the kernel their `vfs` column begins. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct family {
	const char *vfs_function;
	bool writes;
	bool vectored;
	const char *calls[4]; /* ends with NULL */
};

#define FAMILY_COUNT 4

extern const struct family families[FAMILY_COUNT];

/* The family of the call with this name, or NULL. */
const struct family *family_of(const char *syscall);
