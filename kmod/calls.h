/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * All the calls that the module makes for its caller. They run in the calling process, on its
 * descriptors and memory, and return what the system call would.
 */
#pragma once

#include <linux/fs.h>

#include "shared.h"

/* After the real rungs come two that call an empty function, each the way that real ones do. */
enum {
	EMPTY_DIRECT = KMOD_RUNG_COUNT,
	EMPTY_INDIRECT,
	ALL_RUNGS,
};

struct read_call {
	int fd;
	struct file *file; /* what `fd` names */
	char __user *buffer;
	size_t size;
};

/* Finds the kernel's functions, once, before any of the below is used. */
void calls_find(void);

bool rung_is_missing(int rung);

/* Returns the empty rung that is called the same way, whose time is to be subtracted. */
int rung_harness(int rung);

/*
 * Makes one read from a rung that is not missing. The caller has checked that the file is readable
 * and the buffer in user space. The range and the security modules are checked here, every time.
 */
long rung_read(int rung, const struct read_call *call, u64 *ticks);

/* Each gives -EOPNOTSUPP if its function was not found. */
long call_write(int fd, const char __user *buffer, size_t size);
long call_lseek(int fd, loff_t offset, int whence);

u64 ticks_per_s(void);

/* Makes one of the system calls that a chain may; -EOPNOTSUPP if its function was not found. */
long call_allowed(enum kmod_action action, const u64 arguments[KMOD_ARGUMENTS]);

/* Reads the time `count` times, and returns the last reading's seconds. */
long time_of_day(u64 count, u64 *ticks);

static inline bool is_restart(long code)
{
	return code == -ERESTARTSYS || code == -ERESTARTNOINTR || code == -ERESTARTNOHAND ||
	       code == -ERESTART_RESTARTBLOCK;
}
