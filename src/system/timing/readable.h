/*
 * A file that gives the same read() over and over. A file is rewound after each read and a pipe is
 * refilled before it, so the upkeep is never timed and adds no read() of its own.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "system/timing/timing.h"

enum readable_kind {
	READABLE_NULL,
	READABLE_ZERO,
	READABLE_TMPFS,
	READABLE_PIPE,
	READABLE_PTY,
	READABLE_SOCKET,
	READABLE_DISK,
	READABLE_PROCFS,
	READABLE_PATH, /* only for readable_open_path() */
	READABLE_KIND_COUNT,
};

/* verify uses only the first kinds, because every machine has them and they never wait. */
#define VERIFIED_KINDS (READABLE_PIPE + 1)

#define MOST_PTY_BYTES 64 /* a pty may deliver a longer write in pieces */

const char *readable_name(enum readable_kind kind);

struct readable {
	enum readable_kind kind;
	const char *path; /* NULL for a kind that has no name */
	int fd;
	int refill_fd; /* or -1 */
	bool rewinds;
	char *buffer;
	size_t size;  /* what each read asks for */
	size_t bytes; /* what each read must return */
};

/*
 * Returns 0, or a negative errno with `err` filled; either way the caller calls readable_close().
 * It leaves no file behind. Open it in the process that reads it: a file that two of them share
 * takes a lock in each read.
 */
int readable_open(struct readable *readable, enum readable_kind kind, size_t size,
		  struct error *err);

/* Likewise for any file whose reads all return the same number of bytes. */
int readable_open_path(struct readable *readable, const char *path, size_t size, struct error *err);

struct raw_call readable_call(const struct readable *readable);

/* Call these around each read. They return 0 or a negative errno: -EIO for a wrong count. */
int readable_prepare(const struct readable *readable);
int readable_finish(const struct readable *readable, long call_result);

void readable_close(struct readable *readable);
