/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that page faults have in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

struct faults_thread {
	__u64 mark; /* 1 + its CPU's, when it left that; or 0 */
	/* The last of its faults that was sampled as it began. */
	__u32 number; /* the kernel's count of the thread's faults when that one has ended */
	__u32 weight;
};

/* Chooses which of a stream of faults to describe. */
struct thinning {
	__u64 paid_ns; /* as in bpf/core/sleeps.h */
	__u32 passed;  /* since the last that was described */
	__u32 gap;
};

struct faults_cpu {
	__u64 minor;	   /* the target's faults outside calls */
	__u64 timed_minor; /* of those, the ones that samples of CPU time have been sent with */
	__u64 major;
	__u64 ours_ns; /* what the program on the tracepoint has added to them */
	__u64 mark;    /* the running target's own count of minor faults, when that was last read */
	__u64 at_user_sample; /* that of all faults of the last thread that was sampled in its code
			       */
	struct thinning thinning[2]; /* of faults that begin, and of major ones that end */
};
