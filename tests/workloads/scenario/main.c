/*
 * scenario [--hold] NAME [ARG...] [+ NAME [ARG...]]...
 *
 * Scenarios joined by + run in turn, so that one trace serves them all. Only the first one is held.
 * It is linked statically, since the dynamic loader's reads would be counted with a scenario's own.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

enum {
	STATUS_BROKEN = 99
};

static const struct scenario *const topics[] = {
	blocking_scenarios, call_scenarios,    entry_scenarios, file_scenarios,
	life_scenarios,	    network_scenarios, pace_scenarios,	process_scenarios,
	time_scenarios,	    message_scenarios, path_scenarios,	thread_scenarios,
	stall_scenarios,    wait_scenarios,    slow_scenarios,	subject_scenarios,
	turnover_scenarios, fault_scenarios,   queue_scenarios,
};

static bool hold;
static sigset_t release_signal;

void fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: %s failed (errno: %s)\n", file, line, what, strerror(errno));
	_exit(STATUS_BROKEN);
}

void gate_for(pid_t target)
{
	if (!hold)
		return;

	FILE *file = fopen("ready.new", "we");

	CHECK(file);
	CHECK(fprintf(file, "%d\n", target) > 0);
	CHECK(fclose(file) == 0);
	CHECK(rename("ready.new", "ready") == 0);

	/* A signal, because waiting on a pipe would add a read to the counts. */
	while (sigwaitinfo(&release_signal, NULL) < 0)
		CHECK(errno == EINTR);
}

void gate(void)
{
	gate_for(getpid());
}

long number(const char *arg)
{
	char *end;

	CHECK(arg);
	long value = strtol(arg, &end, 0);

	CHECK(end != arg && !*end);
	return value;
}

int must_open(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0600);

	CHECK(fd >= 0);
	return fd;
}

pid_t must_fork(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	return child;
}

void must_reap(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void await_call(pid_t pid, long call)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	for (;; poll(NULL, 0, 1)) {
		int fd = must_open(path, O_RDONLY);
		char text[16] = "";
		char *end;

		CHECK(pread(fd, text, sizeof(text) - 1, 0) > 0 && close(fd) == 0);
		if (strtol(text, &end, 10) == call && end != text)
			return;
	}
}

long now_ns(void)
{
	struct timespec now;

	CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

void mark(long times)
{
	for (long i = 0; i < times; i++)
		syscall(SYS_getuid);
}

static const struct scenario *find(const char *name)
{
	for (size_t i = 0; i < sizeof(topics) / sizeof(topics[0]); i++) {
		for (const struct scenario *scenario = topics[i]; scenario->name; scenario++) {
			if (strcmp(scenario->name, name) == 0)
				return scenario;
		}
	}
	return NULL;
}

/* Ends the first scenario's arguments with NULL. Returns the next scenario, or NULL. */
static char **split_off(char **args)
{
	for (; *args; args++) {
		if (strcmp(*args, "+") == 0) {
			*args = NULL;
			return args + 1;
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	hold = argc > 1 && strcmp(argv[1], "--hold") == 0;

	/* Before any thread starts, so that all inherit the mask and none is killed by it. */
	sigemptyset(&release_signal);
	sigaddset(&release_signal, SIGUSR1);
	CHECK(sigprocmask(SIG_BLOCK, &release_signal, NULL) == 0);

	for (char **args = argv + (hold ? 2 : 1), **next; args; args = next) {
		next = split_off(args);

		const struct scenario *scenario = *args ? find(*args) : NULL;

		if (!scenario) {
			fputs("usage: scenario [--hold] NAME [ARG...] [+ ...]\n", stderr);
			return STATUS_BROKEN;
		}
		scenario->run(args + 1);
		hold = false;
	}
	return 0;
}
