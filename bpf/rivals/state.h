/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that rivals have in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

struct rivals_thread {
	__u32 last_cpu; /* 1 + the CPU that it last ran on, or 0 */
};

#define SLICES 16

/* It lasts until the next one starts. */
struct slice {
	__u64 start_ns; /* by the scheduler's clock */
	__u64 task;	/* it may have been freed since, which `pid` shows */
	__u32 pid;
	__u32 is_target;
};

struct slices {
	__u64 last; /* the index of the latest, before it is wrapped */
	struct slice at[SLICES];
};

struct rivals_cpu {
	__u64 paid_ns; /* as in bpf/core/sleeps.h */
	struct slices slices;
};
