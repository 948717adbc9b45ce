/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that page faults have in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

/* The last of a thread's faults that was sampled as it began. */
struct faults_thread {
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
	__u64 all; /* the target's faults outside calls */
	__u64 major;
	__u64 mark; /* the CPU's count of anybody's faults, when the running target began to run */
	__u32 mark_holds;	     /* nobody has run since that was read */
	struct thinning thinning[2]; /* of faults that begin, and of major ones that end */
};
