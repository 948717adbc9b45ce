/* What can befall a blocked call: a signal, a move to another CPU, a wait for one, company. */
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum {
	RESTARTS = 5,
	MOVES = 300, /* enough for the row to become hot */
	STARVINGS = 5,
	STARVING_MS = 20,
	READERS = 30
};

static int ends[2];

static void feed_self(int signal)
{
	(void)signal;
	CHECK(write(ends[1], "x", 1) == 1);
}

/* Each recvmsg is interrupted once, and its restart finds the byte that the handler wrote. */
static void restarted(char **args)
{
	struct sigaction action = { .sa_handler = feed_self, .sa_flags = SA_RESTART };
	char byte;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 }, .msg_iovlen = 1 };

	(void)args;
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(sigaction(SIGUSR2, &action, NULL) == 0);
	gate();
	for (int i = 0; i < RESTARTS; i++) {
		pid_t child = must_fork();

		if (!child)
			_exit(recvmsg(ends[0], &message, 0) != 1);
		await_call(child, SYS_recvmsg);
		CHECK(kill(child, SIGUSR2) == 0);
		must_reap(child);
	}
}

/* A nanosleep that is stopped goes on as restart_syscall, in which it is killed. */
static void resumed(char **args)
{
	(void)args;
	gate();

	pid_t child = must_fork();

	if (!child)
		_exit((int)syscall(SYS_nanosleep, &(struct timespec){ .tv_sec = 1000 }, NULL));
	await_call(child, SYS_nanosleep);
	CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, NULL, WUNTRACED) == child);
	CHECK(kill(child, SIGCONT) == 0);
	await_call(child, SYS_restart_syscall);
	CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
}

/* To the nth of the allowed CPUs, counting round. */
static void pin(pid_t pid, const cpu_set_t *allowed, int nth)
{
	cpu_set_t one;
	int cpu = -1;

	for (int left = nth % CPU_COUNT(allowed); left >= 0;) {
		cpu++;
		left -= CPU_ISSET(cpu, allowed);
	}
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	CHECK(sched_setaffinity(pid, sizeof(one), &one) == 0);
}

/* Each recvfrom of 5 bytes wakes on another CPU than it slept on. */
static void moved(char **args)
{
	char buffer[5] = "";
	cpu_set_t allowed;

	(void)args;
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	gate();

	pid_t child = must_fork();

	if (!child) {
		for (int i = 0; i < MOVES; i++)
			CHECK(recv(ends[0], buffer, 5, 0) == 5 && write(ends[0], buffer, 1) == 1);
		_exit(0);
	}
	for (int i = 0; i < MOVES; i++) {
		await_call(child, SYS_recvfrom);
		pin(child, &allowed, i);
		CHECK(write(ends[1], buffer, 5) == 5 && read(ends[1], buffer, 1) == 1);
	}
	must_reap(child);
}

static void set_policy(int policy, int priority)
{
	CHECK(sched_setscheduler(0, policy, &(struct sched_param){ priority }) == 0);
}

/* Each ppoll sleeps for STARVING_MS, and is then kept from its CPU for as long again. */
static void starved(char **args)
{
	cpu_set_t allowed;

	(void)args;
	CHECK(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	gate();
	pin(0, &allowed, 0);
	for (int i = 0; i < STARVINGS; i++) {
		CHECK(pipe(ends) == 0);

		pid_t child = must_fork();

		if (!child)
			_exit(ppoll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, NULL, NULL) != 1);
		await_call(child, SYS_ppoll);
		CHECK(poll(NULL, 0, STARVING_MS) == 0);
		set_policy(SCHED_FIFO, 1);
		CHECK(write(ends[1], "x", 1) == 1);
		for (long end_ns = now_ns() + STARVING_MS * 1000000L; now_ns() < end_ns;)
			continue;
		set_policy(SCHED_OTHER, 0);
		must_reap(child);
	}
	CHECK(sched_setaffinity(0, sizeof(allowed), &allowed) == 0);
}

/* READERS processes are all blocked in read at once, and then get a byte each. */
static void crowd(char **args)
{
	char bytes[READERS] = "";
	pid_t children[READERS];

	(void)args;
	CHECK(pipe(ends) == 0);
	gate();
	for (int i = 0; i < READERS; i++) {
		children[i] = must_fork();
		if (!children[i])
			_exit(read(ends[0], bytes, 1) != 1);
		await_call(children[i], SYS_read);
	}
	CHECK(write(ends[1], bytes, READERS) == READERS);
	for (int i = 0; i < READERS; i++)
		must_reap(children[i]);
}

const struct scenario blocking_scenarios[] = {
	{ "restarted", restarted }, { "resumed", resumed }, { "moved", moved },
	{ "starved", starved },	    { "crowd", crowd },	    { 0 },
};
