/* Where time goes: asleep, blocked, in the kernel or in user code. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

#define NS_PER_MS 1000000L

static int64_t cpu_used_ms(void)
{
	struct timespec used;

	CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0);
	return used.tv_sec * 1000 + used.tv_nsec / NS_PER_MS;
}

static void sleeps(char **args)
{
	const struct timespec nap = { .tv_nsec = 10 * NS_PER_MS };

	(void)args;
	gate();
	for (int i = 0; i < 20; i++)
		CHECK(clock_nanosleep(CLOCK_MONOTONIC, 0, &nap, NULL) == 0);
}

/* Argument: a number of fast reads. In their middle comes one of 50 ms. */
static void stall(char **args)
{
	const struct itimerspec once = { .it_value.tv_nsec = 50 * NS_PER_MS };
	int zero = must_open("/dev/zero", O_RDONLY);
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	long reads = number(args[0]);
	uint64_t value;

	CHECK(timer >= 0);
	gate();
	for (long i = 0; i < reads; i++) {
		CHECK(read(zero, &value, 1) == 1);
		if (i == reads / 2) {
			CHECK(timerfd_settime(timer, 0, &once, NULL) == 0);
			CHECK(read(timer, &value, sizeof(value)) == sizeof(value));
		}
	}
}

/* Blocks in one read until it is killed. */
static void blocked(char **args)
{
	int ends[2];
	char byte;

	(void)args;
	CHECK(pipe(ends) == 0);
	gate();
	CHECK(read(ends[0], &byte, 1) < 0);
}

/*
 * Arguments: a file, the size of each read, and milliseconds of CPU time to spend. CPU time gives
 * the sampler the same evidence on a slow or a busy machine.
 */
static void hot_read(char **args)
{
	static char buffer[65536];
	long size = number(args[0] ? args[1] : NULL);
	long budget_ms = number(args[2]);
	int fd = must_open(args[0], O_RDONLY);

	CHECK(size > 0 && size <= (long)sizeof(buffer));
	gate();
	for (int64_t end_ms = cpu_used_ms() + budget_ms; cpu_used_ms() < end_ms;) {
		for (int i = 0; i < 1000; i++)
			CHECK(read(fd, buffer, size) == size);
	}
}

/* Argument: milliseconds of CPU time to spend in user code. */
static void compute(char **args)
{
	long budget_ms = number(args[0]);

	gate();
	for (int64_t end_ms = cpu_used_ms() + budget_ms; cpu_used_ms() < end_ms;) {
		for (volatile int i = 0; i < 1000000; i++)
			continue;
	}
}

static int64_t clock_us(void)
{
	struct timespec now;

	CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/*
 * Argument: milliseconds. By the clock, the first half of each is spent in large reads and the
 * second in user code, so samples a millisecond apart would see only one of the two.
 */
static void metronome(char **args)
{
	static char buffer[32768];
	long budget_ms = number(args[0]);
	int fd = must_open("/dev/zero", O_RDONLY);

	gate();
	for (int64_t now_us = clock_us(), end_us = now_us + 1000 * budget_ms; now_us < end_us;
	     now_us = clock_us())
		if (now_us % 1000 < 500)
			CHECK(read(fd, buffer, sizeof(buffer)) == sizeof(buffer));
}

/*
 * Arguments: rounds, and calls in each. Reads a byte of /dev/zero, and prints a line for each round
 * with the time per read on the wall clock and on the CPU, in ns.
 */
static void timed_reads(char **args)
{
	long rounds = number(args[0]), calls = number(args[1]);
	int fd = must_open("/dev/zero", O_RDONLY);
	char byte;

	gate();
	for (long round = 0; round < rounds; round++) {
		/*
		 * Taking a probe off waits in synchronize_rcu_tasks() until each thread has slept,
		 * or a tick has met it in user code. This loop has so little user code that a tick
		 * can miss it for seconds.
		 */
		if (round)
			CHECK(usleep(1) == 0);

		long start_ns = now_ns();
		clock_t start_cpu = clock();

		for (long i = 0; i < calls; i++)
			CHECK(read(fd, &byte, 1) == 1);

		double cpu_ns = (double)(clock() - start_cpu) * 1e9 / CLOCKS_PER_SEC;

		printf("%.1f %.1f\n", (double)(now_ns() - start_ns) / (double)calls,
		       cpu_ns / (double)calls);
	}
	CHECK(fflush(stdout) == 0);
}

const struct scenario time_scenarios[] = {
	{ "sleeps", sleeps },		{ "stall", stall },
	{ "blocked", blocked },		{ "hot-read", hot_read },
	{ "timed-reads", timed_reads }, { "compute", compute },
	{ "metronome", metronome },	{ 0 },
};
