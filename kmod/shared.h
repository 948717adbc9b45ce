/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the module and the program share: the device and its requests. Every request needs
 * CAP_SYS_ADMIN and a caller with no seccomp filter, and otherwise fails with EPERM. The size of a
 * request is part of its number, so a module of another version answers ENOTTY.
 */
#pragma once

#include <linux/ioctl.h>
#include <linux/types.h>

#define KMOD_NAME "syscall_split"
#define KMOD_DEVICE "/dev/" KMOD_NAME

/* Where a read is made from, the outermost first. */
enum kmod_rung {
	KMOD_DISPATCHER,
	KMOD_STUB,
	KMOD_VFS,
	KMOD_METHOD,
	KMOD_CACHED_METHOD, /* without the look-up in the file's table of methods */
	KMOD_RUNG_COUNT,
};

struct kmod_timing {
	__u64 best_ticks;
	__u64 median_ticks;
	__u64 harness_ticks; /* rdtsc and an empty call; the two above have had it taken out */
	__u64 missing;	     /* 1 if this kernel does not give away the function's address */
};

#define KMOD_MAX_COUNT 10000
#define KMOD_MAX_SIZE 0x7ffff000 /* the most that one read() moves */

/*
 * Reads `size` bytes of `fd` into `buffer`, `count` times from each rung. Outside the timing, a
 * regular file or block device is put back to where it stood after each read, and before each,
 * `size` bytes of `buffer` are written to `refill_fd`.
 *
 * Fails with EINVAL for a size or count out of range, EINTR at a signal, EIO for a short refill,
 * and otherwise as the read, the seek or the refill does.
 */
struct kmod_read {
	__u64 buffer;
	__u64 size;
	__u64 count;
	__s32 fd;
	__s32 refill_fd; /* the other end of a pipe or socket, or -1 */

	/* The answer. */
	__u64 tsc_khz;
	__u64 fewest_bytes; /* that any one read returned */
	__u64 most_bytes;
	struct kmod_timing rungs[KMOD_RUNG_COUNT];
};

#define KMOD_IOCTL_TYPE 0xb9
#define KMOD_TIME_READ _IOWR(KMOD_IOCTL_TYPE, 0x40, struct kmod_read)
