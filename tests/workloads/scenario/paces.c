/*
 * Steady work at different paces, for counts that are only estimated. Each pace makes calls that no
 * other does, and the scenario prints how many rounds each has made.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

#define MAX_PACES 4
#define TICK_NS 500000

struct pace {
	const char *name;
	void (*round)(void);
};

struct worker {
	const struct pace *pace;
	long rounds;
	pthread_t thread;
};

static long end_ns;
static int zero, there[2], back[2];

/* As fast as it can: 90 reads, 9 calls of getppid and one that fails. */
static void flat_out(void)
{
	char byte;

	for (int i = 0; i < 90; i++)
		CHECK(read(zero, &byte, 1) == 1);
	for (int i = 0; i < 9; i++)
		syscall(SYS_getppid);
	CHECK(syscall(SYS_fchdir, -1) < 0 && errno == EBADF);
}

/* 200 calls of getgid at each tick of a clock. It catches up when it is late. */
static void by_clock(void)
{
	static long due_ns;

	due_ns = (due_ns ?: now_ns()) + TICK_NS;
	for (int i = 0; i < 200; i++)
		syscall(SYS_getgid);

	struct timespec due = { due_ns / 1000000000, due_ns % 1000000000 };

	CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == 0);
}

/* One call of geteuid after a long computation. */
static void thinking(void)
{
	for (volatile int i = 0; i < 5000; i++)
		continue;
	syscall(SYS_geteuid);
}

/* As fast as it can, without a read or a write: 99 calls of getegid and one of getpgrp. */
static void no_files(void)
{
	for (int i = 0; i < 99; i++)
		syscall(SYS_getegid);
	CHECK(getpgrp() >= 0);
}

/* From 0 to twice the mean. The same run after run. */
static struct timespec random_time(long mean_ns)
{
	static _Thread_local unsigned short seed[3] = { 1, 2, 3 };
	long ns = (long)(2 * erand48(seed) * (double)mean_ns);

	return (struct timespec){ ns / 1000000000, ns % 1000000000 };
}

/* 1,000 calls of getsid, in bursts of about 30 ms with pauses of about 70. */
static void bursty(void)
{
	static long pause_at_ns;

	for (int i = 0; i < 1000; i++)
		syscall(SYS_getsid, 0);
	if (now_ns() < pause_at_ns)
		return;

	struct timespec pause = random_time(70000000);

	CHECK(nanosleep(&pause, NULL) == 0);
	pause_at_ns = now_ns() + random_time(30000000).tv_nsec;
}

/* One socketpair, and two calls of close. */
static void closing(void)
{
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

/*
 * A woken thread then waits for its waker to sleep. Otherwise Linux 6.12 settles into one of
 * several patterns of preemption, a fifth apart in speed, and any third task that wakes can change
 * which.
 */
static void never_preempt(void)
{
	static _Thread_local bool done;

	CHECK(done || sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) == 0);
	done = true;
}

static void *echo(void *unused)
{
	char byte;
	struct iovec one = { &byte, 1 };

	never_preempt();
	while (readv(there[0], &one, 1) == 1)
		CHECK(writev(back[1], &one, 1) == 1);
	return unused;
}

/* Two calls each of writev and readv, half of them by a thread that it waits for. */
static void ping_pong(void)
{
	char byte = 0;
	struct iovec one = { &byte, 1 };

	never_preempt();
	CHECK(writev(there[1], &one, 1) == 1 && readv(back[0], &one, 1) == 1);
}

static const struct pace paces[] = {
	{ "flat-out", flat_out }, { "no-files", no_files }, { "closing", closing },
	{ "by-clock", by_clock }, { "thinking", thinking }, { "ping-pong", ping_pong },
	{ "bursty", bursty },
};

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (; now_ns() < end_ns; worker->rounds++)
		worker->pace->round();
	return NULL;
}

/* Arguments: milliseconds, and the paces, each of which gets a thread. */
static void steady(char **args)
{
	struct worker workers[MAX_PACES] = { 0 };
	long duration_ms = number(args[0]);
	size_t count = 0;
	pthread_t peer;

	for (args++; *args; args++, count++) {
		CHECK(count < MAX_PACES);
		for (size_t i = 0; i < sizeof(paces) / sizeof(paces[0]); i++)
			if (!strcmp(paces[i].name, *args))
				workers[count].pace = &paces[i];
		CHECK(workers[count].pace);
	}
	zero = must_open("/dev/zero", O_RDONLY);
	CHECK(pipe(there) == 0 && pipe(back) == 0);
	CHECK(pthread_create(&peer, NULL, echo, NULL) == 0);
	gate();
	end_ns = now_ns() + duration_ms * 1000000;
	for (size_t i = 0; i < count; i++)
		CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
	for (size_t i = 0; i < count; i++) {
		CHECK(pthread_join(workers[i].thread, NULL) == 0);
		printf("%s %ld\n", workers[i].pace->name, workers[i].rounds);
	}
	CHECK(fflush(stdout) == 0);
}

/*
 * Arguments: milliseconds, and the mean microseconds of a sleep. One sleep in 16, at random, is in
 * ppoll, and the others are in clock_nanosleep. It prints the nanoseconds in each.
 */
static void two_waits(char **args)
{
	unsigned short seed[3] = { 4, 5, 6 };
	long spent_ns[2] = { 0 };

	gate();
	for (long until_ns = now_ns() + number(args[0]) * 1000000; now_ns() < until_ns;) {
		struct timespec time = random_time(number(args[1]) * 1000);
		bool polls = nrand48(seed) % 16 == 0;
		long began_ns = now_ns();

		CHECK((polls ? ppoll(NULL, 0, &time, NULL) : nanosleep(&time, NULL)) == 0);
		spent_ns[polls] += now_ns() - began_ns;
	}
	printf("clock_nanosleep %ld\nppoll %ld\n", spent_ns[0], spent_ns[1]);
	CHECK(fflush(stdout) == 0);
}

const struct scenario pace_scenarios[] = {
	{ "steady", steady },
	{ "two-waits", two_waits },
	{ 0 },
};
