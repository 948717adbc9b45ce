/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that single slow calls have in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

#define SLOW_SAMPLES 4

/* One wait: a sleep until `runnable_ns`, and then a time as runnable. */
struct span {
	__u64 left_ns;
	__u64 runnable_ns;
	__u64 end_ns;
};

/* Times every call from its start. Like struct call, it moves between a CPU and a thread. */
struct slow_timer {
	__u64 began_ns; /* 0 outside a call */
	__u64 call;
	__u64 file;    /* of CALL_FAULT, as hook_fault_file() gave it */
	__u64 ours_ns; /* of the time since then, what tracing took */
	__u64 wait_ns;
	__u64 runq_ns;	    /* this and the next are parts of wait_ns */
	__u64 flagged_ns;   /* the sleeps whose `wait_flags` already show them to be stalls */
	__u64 throttled_ns; /* of runq_ns */
	__u64 described_ns; /* the length of the sleep that `long_sleeps` holds for it, or 0 */
	struct span longest;
	__u64 excused_ns; /* at most so much of its present wait for a CPU was behind the tool */
	__u64 samples;
	__u64 sampled_at[SLOW_SAMPLES]; /* a random choice of where those hit */
};
