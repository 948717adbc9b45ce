/* usage: habits clock|poll|ask COUNT bad|good. Each job done wastefully, or as advised. */
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool read_clock(long count, bool good)
{
	struct timespec now;

	while (count--)
		if (good ? clock_gettime(CLOCK_MONOTONIC, &now)
			 : syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now))
			return false;
	return true;
}

/* Nothing ever comes, as for a server between requests. */
static bool await_data(long count, bool good)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_NONBLOCK))
		return false;
	if (good)
		return poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, 10) == 0;
	while (count--)
		if (read(ends[0], &byte, 1) >= 0)
			return false;
	return true;
}

static bool ask_user(long count, bool good)
{
	for (long i = 0; i < count; i += good ? 32 : 1)
		if (syscall(SYS_getuid) < 0)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	long count = strtol(argv[2], NULL, 10);
	bool good = !strcmp(argv[3], "good");

	if (!strcmp(argv[1], "clock"))
		return !read_clock(count, good);
	return !(strcmp(argv[1], "poll") ? ask_user : await_data)(count, good);
}
