/* Calls on many kinds of file. */
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "scenario.h"

#define GIB (1L << 30)

/* Calls fcntl, which every kind of file takes, and closes it: the next file gets its number. */
static void poke(long fd, long times)
{
	CHECK(fd >= 0);
	for (long i = 0; i < times; i++)
		CHECK(fcntl((int)fd, F_GETFD) >= 0);
	CHECK(close((int)fd) == 0);
}

static void kinds(char **args)
{
	sigset_t none;
	int ends[2];

	(void)args;
	sigemptyset(&none);
	CHECK(pipe(ends) == 0);
	gate();
	poke(open("/dev/shm", O_TMPFILE | O_RDWR, 0600), 1);
	poke(open("/", O_RDONLY), 2);
	poke(open("/proc/version", O_RDONLY), 3);
	poke(open("/sys/devices/system/cpu/online", O_RDONLY), 4);
	poke(ends[0], 5);
	poke(socket(AF_INET, SOCK_STREAM, 0), 6);
	poke(socket(AF_INET, SOCK_DGRAM, 0), 7);
	poke(socket(AF_UNIX, SOCK_STREAM, 0), 8);
	poke(socket(AF_NETLINK, SOCK_RAW, 0), 9);
	poke(open("/dev/ptmx", O_RDWR | O_NOCTTY), 10);
	poke(open("/dev/null", O_RDONLY), 11);
	poke(eventfd(0, 0), 12);
	poke(epoll_create1(0), 13);
	poke(timerfd_create(CLOCK_MONOTONIC, 0), 14);
	poke(signalfd(-1, &none, 0), 15);
	poke(syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 }), 16);
	poke(inotify_init(), 17);
	for (int i = 0; i < 18; i++)
		CHECK(fcntl(i % 2 ? -1 : 1000000, F_GETFD) < 0 && errno == EBADF);
}

/* Arguments: a file, and how many calls of fcntl to make on it. */
static void poke_file(char **args)
{
	CHECK(args[0]);
	gate();
	poke(must_open(args[0], O_RDONLY), number(args[1]));
}

/* Argument: how many calls of fcntl to make on a pidfd. */
static void poke_pidfd(char **args)
{
	gate();
	poke(syscall(SYS_pidfd_open, getpid(), 0), number(args[0]));
}

/* Arguments: the old name and the new. */
static void rename_file(char **args)
{
	CHECK(args[0] && args[1]);
	gate();
	CHECK(rename(args[0], args[1]) == 0);
}

/* Argument: a number of files, each with a name of its own, to make one call of fcntl on. */
static void many_files(char **args)
{
	gate();
	for (long left = number(args[0]); left > 0; left--) {
		char name[32];

		snprintf(name, sizeof(name), "file-%ld", left);
		poke(memfd_create(name, 0), 1);
	}
}

/* Arguments: a file, and text to write to it. */
static void put(char **args)
{
	CHECK(args[0] && args[1]);
	gate();

	int fd = must_open(args[0], O_WRONLY);

	CHECK(write(fd, args[1], strlen(args[1])) > 0 && close(fd) == 0);
}

/* 300 GiB through pwrite64. /dev/null never looks at the memory. */
static void huge_writes(char **args)
{
	void *memory = mmap(NULL, GIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int null = must_open("/dev/null", O_WRONLY);

	(void)args;
	CHECK(memory != MAP_FAILED);
	gate();
	for (int i = 0; i < 300; i++)
		CHECK(pwrite(null, memory, GIB, 0) == GIB);
}

/*
 * Arguments: a file, and how many pairs of a small and a large pread64 to make. Any even stride
 * would meet only one of the two. Prints the mean time of a call, in nanoseconds.
 */
static void alternate(char **args)
{
	static char buffer[65536];
	long pairs = number(args[0] ? args[1] : NULL);
	int fd = must_open(args[0], O_RDONLY);

	CHECK(pairs > 0);
	gate();

	long start_ns = now_ns();

	for (long i = 0; i < pairs; i++) {
		CHECK(pread(fd, buffer, 1, 0) == 1);
		CHECK(pread(fd, buffer, sizeof(buffer), 0) == sizeof(buffer));
	}
	printf("%ld\n", (now_ns() - start_ns) / (2 * pairs));
}

const struct scenario file_scenarios[] = {
	{ "kinds", kinds },
	{ "poke", poke_file },
	{ "poke-pidfd", poke_pidfd },
	{ "rename", rename_file },
	{ "many-files", many_files },
	{ "put", put },
	{ "huge-writes", huge_writes },
	{ "alternate", alternate },
	{ 0 },
};
