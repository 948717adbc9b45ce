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

/*
 * Looks up so many missing names, once each. Late in that flood come three that hold over 1%:
 * `often` by its calls, the file `large` by its time, and the file `once` by the time of a single
 * call.
 */
static void flood(char **args)
{
	enum {
		LARGE_BYTES = 1 << 20,
		ONCE_BYTES = 256 << 20
	};
	long names = number(args[0]);
	char *buffer =
		mmap(NULL, ONCE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int large = memfd_create("large", 0), once = memfd_create("once", 0);

	CHECK(buffer != MAP_FAILED && large >= 0 && once >= 0);
	gate();
	for (long i = 0; i < names; i++) {
		char name[32];

		/* Under a device, so that the kernel caches none of them. */
		snprintf(name, sizeof(name), "/dev/null/%ld", i);
		CHECK(access(name, F_OK) < 0);
		if (i >= names - names / 10 && i % 5 == 0)
			CHECK(access("/dev/null/often", F_OK) < 0);
		if (i >= names - names / 10 && i % (names / 5000) == 0)
			CHECK(pwrite(large, buffer, LARGE_BYTES, 0) == LARGE_BYTES);
		if (i == names - names / 20)
			CHECK(pwrite(once, buffer, ONCE_BYTES, 0) == ONCE_BYTES);
	}
}

const struct scenario turnover_scenarios[] = {
	{ "numbered-files", numbered_files },
	{ "flood", flood },
	{ 0 },
};
