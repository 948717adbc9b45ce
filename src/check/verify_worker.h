/*
 * The process that `verify` traces. It makes no read() but those that it is asked for, so that the
 * trace's row holds nothing else. Functions that can fail return 0, or a negative errno with `err`
 * filled.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "system/timing/readable.h"

struct worker {
	pid_t pid;
	int done_fd; /* readable once the job is done, or the worker gone */
};

/* Forks it, idle. It ends when this process does. Either way the caller calls worker_close(). */
int worker_open(struct worker *worker, int cpu, struct error *err);

/* Has it begin `calls` reads. */
int worker_begin(struct worker *worker, enum readable_kind kind, size_t size, uint64_t calls,
		 struct error *err);

/* Waits for the job's end, and fails if the job did. */
int worker_finish(struct worker *worker, struct error *err);

void worker_close(struct worker *worker);
