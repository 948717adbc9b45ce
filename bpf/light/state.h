/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that --light has in bpf/state.h, and in a sleep's event. */
#pragma once

#include "bpf/core/shared/rows.h"

struct light_call {
	__u32 window;  /* `call_windows.number` when the call's state was last known to hold */
	__u32 stratum; /* from 1 to STRATA; 0 until the thread has one */
};

/* What the threads of one stratum have done on one CPU, inside call windows. */
struct stratum {
	__u64 calls;
	__u64 on_cpu_ns;
	__u64 switches;
	__u64 sleeps;
	__u64 file_calls[2]; /* reads, then writes */
};

/* The first three tell the loader what a window cost this CPU. */
struct light_cpu {
	__u64 calls;	/* by any thread, inside call windows */
	__u64 switches; /* all inside call windows; those between bystanders in scheduler windows */
	__u64 windowed_switches; /* to a target, inside scheduler windows */
	__u64 file_calls[2]; /* the running target's, when they were last added to its stratum */
	__u32 window;	     /* `call_windows.number` when the CPU last looked at its thread */
	struct stratum strata[STRATA];
};

/* How a sleep_event came about. */
enum off_cpu_source {
	SEEN_IN_WINDOW,	 /* it lasted for `ns` of a scheduler window */
	SEEN_AT_SCAN,	 /* a scan met it, after a period of `ns` in which the thread had run */
	SEEN_THROUGHOUT, /* it lasted from one scan to a later one */
};

struct light_sleep {
	__u8 source; /* an enum off_cpu_source */
	__u8 state;  /* an enum off_cpu_state */
	__u8 stratum;
};
