#include "model/families.h"

#include <string.h>

const struct family families[FAMILY_COUNT] = {
	{ "vfs_read", .calls = { "read", "pread64" } },
	{ "vfs_write", .writes = true, .calls = { "write", "pwrite64" } },
	{ "vfs_readv", .vectored = true, .calls = { "readv", "preadv", "preadv2" } },
	{ "vfs_writev", .writes = true, .vectored = true,
	  .calls = { "writev", "pwritev", "pwritev2" } },
};

const struct family *family_of(const char *syscall)
{
	for (const struct family *family = families; family < families + FAMILY_COUNT; family++)
		for (const char *const *call = family->calls; *call; call++)
			if (!strcmp(*call, syscall))
				return family;
	return NULL;
}
