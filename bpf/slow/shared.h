/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The events of single slow calls, and the filter that chooses them. */
#pragma once

#include "bpf/core/shared/events.h"
#include "bpf/core/shared/user_stack.h"
#include "bpf/groups/shared.h"

/* The top-N filter of one interval. bpf/slow/report.h explains it. */
struct top_n {
	__u64 threshold_ns; /* at least N calls that were sent have a higher score */
	__u64 passed_over;  /* calls that were long enough to list, but under the threshold */
	__u64 lost;	    /* calls that may have been over it, and found the ring full */
	__u64 counts[LATENCY_BUCKETS]; /* the least scores of the calls that were sent */
};

struct slow_rules {
	__u64 least_ns;
	__u32 most;	/* how many calls are wanted */
	__u32 by_total; /* calls are ranked by their whole time, and not by CPU time plus stall */
	__u32 side;	/* which of the next is in use; the loader reads and clears the other */
	struct top_n top_n[2];
};

enum slow_outcome {
	SLOW_RETURNED,
	SLOW_EXITED,
	SLOW_UNFINISHED
};

struct slow_event {
	__u64 kind; /* 0, which is no enum part_kind */
	struct slow_timer timer;
	__u64 end_ns;
	__u64 total_ns;
	__u64 idle_ns; /* of its wait, what was surely for an event */
	__s64 result;
	__u32 row_id; /* of a call that returned, its row */
	__u16 side;   /* `slow_rules.side` when it was sent */
	__u16 outcome;
	/*
	 * The iterator cannot read a thread's memory, so it says where the name and the stack are.
	 */
	__u64 name_address;
	__u64 thread_block;
	struct padded_label subject;
	struct sleep_event sleep; /* if `timer.described_ns` is not 0 */
	struct program_stack program;
};

/* It ends after the event, if the name is not needed. */
struct slow_record {
	struct slow_event event;
	struct name long_name;
};
