/* A few slow calls, which functions of known names make. */
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenario.h"

#define NAMED __attribute__((noinline, noclone))

enum {
	HELD_MS = 300,
	IDLE_MS = 400
};

static void read_quickly(int fd, long times)
{
	for (char byte; times-- > 0;)
		CHECK(read(fd, &byte, 1) == 1);
}

NAMED static void burn_in_read(long size)
{
	char *buffer = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = must_open("/dev/urandom", O_RDONLY);

	CHECK(read(fd, buffer, size) == size);
}

NAMED static void wait_for_lock(void)
{
	int held = must_open("lock", O_RDWR | O_CREAT), wanted = must_open("lock", O_RDWR);

	CHECK(flock(held, LOCK_EX) == 0);

	pid_t child = must_fork();

	if (!child) {
		await_call(getppid(), SYS_flock);
		CHECK(poll(NULL, 0, HELD_MS) == 0 && flock(held, LOCK_UN) == 0);
		_exit(0);
	}
	CHECK(flock(wanted, LOCK_EX) == 0);
	must_reap(child);
}

/* Arguments: how many fast reads to make, and the size of the slow one. */
static void needles(char **args)
{
	int fd = must_open("/dev/zero", O_RDONLY);

	gate();
	read_quickly(fd, number(args[0]) / 2);
	burn_in_read(number(args[1]));
	wait_for_lock();
	CHECK(poll(NULL, 0, IDLE_MS) == 0);
	read_quickly(fd, number(args[0]) / 2);
}

/* Arguments: how many naps of a millisecond to take around three of 300. */
static void naps(char **args)
{
	gate();
	for (long i = 0; i < number(args[0]); i++) {
		CHECK(poll(NULL, 0, 1) == 0);
		if (i % (number(args[0]) / 3) == number(args[0]) / 6)
			CHECK(usleep(HELD_MS * 1000) == 0);
	}
}

/* It blocks in opening the FIFO with this name, until something writes to it. */
NAMED static void open_fifo(char **args)
{
	CHECK(mkfifo(args[0], 0600) == 0);
	gate();
	CHECK(close(must_open(args[0], O_RDONLY)) == 0);
}

const struct scenario slow_scenarios[] = {
	{ "needles", needles },
	{ "many-naps", naps },
	{ "open-fifo", open_fifo },
	{ 0 },
};
