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
	__u64 harness_ticks; /* the counter and an empty call; the two above have had it taken out
			      */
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
	__u64 tsc_khz;	    /* the rate of the rungs' ticks, which are finer than the counter's */
	__u64 fewest_bytes; /* that any one read returned */
	__u64 most_bytes;
	struct kmod_timing rungs[KMOD_RUNG_COUNT];
};

#define KMOD_IOCTL_TYPE 0xb9
#define KMOD_TIME_READ _IOWR(KMOD_IOCTL_TYPE, 0x40, struct kmod_read)

/* Times `count` readings of the time of day together, inside the kernel. */
struct kmod_clock {
	__u64 count; /* up to KMOD_MAX_COUNT */

	/* The answer. */
	__u64 ticks;
	__u64 seconds; /* of the last reading */
};

#define KMOD_TIME_CLOCK _IOWR(KMOD_IOCTL_TYPE, 0x41, struct kmod_clock)

/* What a read-only mapping of the device's first page holds. A child does not inherit it. */
struct kmod_page {
	__s32 pid; /* of the process that mapped it */
};

/* What an atom does: one of these system calls, or KMOD_ADD. */
enum kmod_action {
	KMOD_ADD, /* adds argument 1 to the 64 bits at argument 0, and gives the sum */
	KMOD_OPEN,
	KMOD_CLOSE,
	KMOD_READ,
	KMOD_WRITE,
	KMOD_LSEEK,
	KMOD_DUP,
	KMOD_LINK,
	KMOD_UNLINK,
	KMOD_SIGACTION,
	KMOD_GETPID,
	KMOD_GETPPID,
	KMOD_GETUID,
	KMOD_ACTION_COUNT,
};

/* A condition is the set of results that meet it. */
#define KMOD_NEGATIVE 1
#define KMOD_ZERO 2
#define KMOD_POSITIVE 4
#define KMOD_ALWAYS (KMOD_NEGATIVE | KMOD_ZERO | KMOD_POSITIVE)

#define KMOD_ARGUMENTS 4

/* The arguments of a system call. */
struct kmod_call {
	__u64 at[5];
};

#define KMOD_HERE ((__u64)-100) /* AT_FDCWD */

/* Not every processor has open, link and unlink, so openat and the like stand in for them. */
static inline struct kmod_call kmod_call_of(enum kmod_action action, const __u64 *given)
{
	if (action == KMOD_OPEN)
		return (struct kmod_call){ { KMOD_HERE, given[0], given[1], given[2] } };
	if (action == KMOD_LINK)
		return (struct kmod_call){ { KMOD_HERE, given[0], KMOD_HERE, given[1] } };
	if (action == KMOD_UNLINK)
		return (struct kmod_call){ { KMOD_HERE, given[0] } };
	return (struct kmod_call){ { given[0], given[1], given[2], given[3] } };
}

struct kmod_atom {
	__u8 action;
	__u8 stop_if; /* its result meets this: the chain ends */
	__u8 jump_if; /* else, if it meets this, `target` comes next and not the following atom */
	__u8 from_results; /* bit N: argument N is an atom's index, and means its last result */
	__u32 target;	   /* may be the number of atoms, which ends the chain */
	__u64 arguments[KMOD_ARGUMENTS];
};

#define KMOD_MAX_ATOMS 256
#define KMOD_MAX_STEPS (1 << 18)

/*
 * Runs atoms from the first until one stops the chain or it runs off its end. A call that fails
 * gives its negative errno as a result, and an atom that has not run has the result 0.
 *
 * Fails before any atom runs with EINVAL for a chain that is malformed, or EFAULT. Fails part-way,
 * with the answer filled in, with ELOOP at the step limit, EINTR at a signal, or EFAULT from
 * KMOD_ADD.
 */
struct kmod_chain {
	__u64 atoms; /* the address of `count` of them */
	__u32 count;
	__u32 max_steps; /* up to KMOD_MAX_STEPS */

	/* The answer. */
	__u32 steps;
	__u32 last; /* the atom that ran last */
	__s64 result;
};

#define KMOD_RUN_CHAIN _IOWR(KMOD_IOCTL_TYPE, 0x42, struct kmod_chain)
