/* The loops that the benchmarks can ask for. Each is a row of a table in loops.c. */
#pragma once

#include <stdbool.h>

enum {
	/* Short, so that few batches meet an interrupt, and strace gets through one in time. */
	CALLS_PER_BATCH = 100,
	MAX_SIZE = 65536,
	SEVERAL_CALLS = -1
};

/* What one thread works on. */
struct job {
	long call;
	const char *path;
	long size, offset;
	int fd; /* of `path` */
	int zero_fd, null_fd;
	int in_fd, out_fd; /* pipes from and to the other thread */
	char *buffer;
};

enum partner {
	PARTNER_NONE,
	PARTNER_BESIDE, /* runs the same loop on another CPU */
	PARTNER_ECHOES	/* sends each byte back, on the same CPU */
};

struct loop {
	const char *name;
	void (*batch)(const struct job *job); /* makes CALLS_PER_BATCH calls */
	long call; /* or SEVERAL_CALLS, for a loop that has no use for job.fd */
	enum partner partner;
	int (*open)(const struct job *job); /* gives job.fd, or NULL for `path` as it is */
};

/* Exits if there is no such loop. */
const struct loop *loop_named(const char *name);

/* Makes two calls, and returns true; or makes one, and returns false, if the pipe has closed. */
bool loop_echo(const struct job *job);
