/* What one thread's calls return: counts, bytes and errors. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "scenario.h"

/* Each figure is different, so that a count under the wrong name cannot pass. */
static void mixed(char **args)
{
	int zero = must_open("/dev/zero", O_RDONLY);
	int null = must_open("/dev/null", O_WRONLY);
	char buffer[16] = { 0 };
	int empty[2];

	(void)args;
	CHECK(pipe2(empty, O_NONBLOCK) == 0);
	gate();

	for (int i = 0; i < 1000; i++)
		CHECK(read(zero, buffer, 7) == 7);
	for (int i = 0; i < 10; i++)
		CHECK(read(null, buffer, 7) < 0 && errno == EBADF);
	for (int i = 0; i < 5; i++)
		CHECK(read(empty[0], buffer, 7) < 0 && errno == EAGAIN);
	for (int i = 0; i < 2000; i++)
		CHECK(write(null, buffer, 13) == 13);
	for (int i = 0; i < 40; i++)
		CHECK(chdir("missing") < 0 && errno == ENOENT);
	mark(300);
}

/* Bytes are what a call moved, not what it was asked to. */
static void short_reads(char **args)
{
	char buffer[4096] = { 0 };
	int ends[2];

	(void)args;
	CHECK(pipe(ends) == 0);
	gate();

	for (int i = 0; i < 100; i++) {
		CHECK(write(ends[1], buffer, 3) == 3);
		CHECK(read(ends[0], buffer, sizeof(buffer)) == 3);
	}
}

static long family_number(const char *name)
{
	static const struct {
		const char *name;
		long nr;
	} calls[] = {
		{ "read", SYS_read },	    { "write", SYS_write },
		{ "pread64", SYS_pread64 }, { "pwrite64", SYS_pwrite64 },
		{ "readv", SYS_readv },	    { "writev", SYS_writev },
		{ "preadv", SYS_preadv },   { "pwritev", SYS_pwritev },
		{ "preadv2", SYS_preadv2 }, { "pwritev2", SYS_pwritev2 },
	};

	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
		if (!strcmp(calls[i].name, name))
			return calls[i].nr;
	return -1;
}

/* Arguments: the name of a call of the read or write family, and how often to move 8 bytes. */
static void family(char **args)
{
	long call = family_number(args[0]);
	long times = number(args[1]);
	int zero = must_open("/dev/zero", O_RDWR);
	char buffer[8] = { 0 };
	struct iovec halves[] = { { buffer, 4 }, { buffer + 4, 4 } };
	int plain = call == SYS_read || call == SYS_write || call == SYS_pread64 ||
		    call == SYS_pwrite64;
	void *data = plain ? (void *)buffer : (void *)halves;
	long count = plain ? 8 : 2;

	gate();
	for (long i = 0; i < times; i++)
		CHECK(syscall(call, zero, data, count, 0L, 0L, 0L) == 8);
}

static void marks(char **args)
{
	gate();
	mark(number(args[0]));
}

static void unknown_number(char **args)
{
	(void)args;
	gate();
	for (int i = 0; i < 25; i++)
		CHECK(syscall(999) < 0 && errno == ENOSYS);
}

static void on_signal(int signal)
{
	(void)signal;
}

/* With the signal already pending, each sigsuspend is interrupted at once, and exactly once. */
static void interrupted(char **args)
{
	struct sigaction action = { .sa_handler = on_signal };
	sigset_t blocked;
	sigset_t none;

	(void)args;
	sigemptyset(&none);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	CHECK(sigaction(SIGUSR2, &action, NULL) == 0);
	CHECK(sigprocmask(SIG_BLOCK, &blocked, NULL) == 0);
	gate();

	for (int i = 0; i < 15; i++) {
		CHECK(raise(SIGUSR2) == 0);
		CHECK(sigsuspend(&none) < 0 && errno == EINTR);
	}
}

const struct scenario call_scenarios[] = {
	{ "mixed", mixed },
	{ "short-reads", short_reads },
	{ "family", family },
	{ "marks", marks },
	{ "unknown-number", unknown_number },
	{ "interrupted", interrupted },
	{ 0 },
};
