/*
 * A file that gives the same read() over and over. All that keeps it so happens outside the read,
 * and without another: a file is rewound after each, and a pipe refilled before.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "system/timing/timing.h"

enum source_kind {
	SOURCE_NULL,
	SOURCE_ZERO,
	SOURCE_TMPFS,
	SOURCE_PIPE,
	SOURCE_PTY,
	SOURCE_SOCKET,
	SOURCE_DISK,
	SOURCE_PROCFS,
	SOURCE_PATH, /* only for source_open_path() */
	SOURCE_KIND_COUNT,
};

/* The first kinds, which are on every machine and never wait. */
#define VERIFIED_KINDS (SOURCE_PIPE + 1)

#define MOST_PTY_BYTES 64 /* more may arrive in pieces */

const char *source_name(enum source_kind kind);

struct source {
	enum source_kind kind;
	const char *path; /* for SOURCE_PATH */
	int fd;
	int refill_fd; /* or -1 */
	bool rewinds;
	char *buffer;
	size_t size;  /* that a read asks for */
	size_t bytes; /* and that it must return */
};

/*
 * Returns 0, or a negative errno with `err` filled; either way the caller calls source_close(). It
 * leaves no file behind. Open it in the process that reads it: a file that two of them share takes
 * a lock in each read.
 */
int source_open(struct source *source, enum source_kind kind, size_t size, struct error *err);

/* Likewise for any file whose reads all return the same number of bytes. */
int source_open_path(struct source *source, const char *path, size_t size, struct error *err);

struct raw_call source_call(const struct source *source);

/* Before and after each call. They return 0 or a negative errno: -EIO for a wrong count. */
int source_prepare(const struct source *source);
int source_finish(const struct source *source, long call_result);

void source_close(struct source *source);
