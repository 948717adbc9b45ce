/* Files that come and go, for the reclaiming of rows. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"

/*
 * Arguments: a name, a number of files, and a number of calls. The files are NAME-1, NAME-2 and so
 * on. Each gets that many calls of pwrite64, which move as many bytes as its number.
 */
static void numbered_files(char **args)
{
	static const char bytes[1 << 16];
	long files = number(args[1]), calls = number(args[2]);

	CHECK(files <= (long)sizeof(bytes));
	gate();
	for (long file = 1; file <= files; file++) {
		char name[64];

		snprintf(name, sizeof(name), "%s-%ld", args[0], file);

		int fd = memfd_create(name, 0);

		for (long call = 0; call < calls; call++)
			CHECK(pwrite(fd, bytes, (size_t)file, 0) == file);
		CHECK(close(fd) == 0);
	}
}

const struct scenario turnover_scenarios[] = {
	{ "numbered-files", numbered_files },
	{ 0 },
};
