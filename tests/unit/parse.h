/* Loading a result from text in memory, for the unit tests and the fuzzer. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "store/load.h"

/* As store_load(). `name` is for the error. */
static inline int store_parse(const char *text, size_t size, const char *name,
			      struct result *result, struct error *err)
{
	int fd = memfd_create("saved", MFD_CLOEXEC);

	if (pwrite(fd, text, size, 0) != (ssize_t)size)
		abort();
	return store_read(fd, name, result, err);
}
