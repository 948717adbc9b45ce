/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The scan and the sched_windows of --light. bpf/account.h explains them. */
#pragma once

#include "bpf/core/shared/events.h"

/* How a sleep_event came about. */
enum off_cpu_source {
	SEEN_IN_WINDOW, /* it lasted for `ns` of a sched_window */
	SEEN_AT_SCAN,	/* a scan met it, after a scan_period of `ns` in which the thread had run */
	SEEN_THROUGHOUT, /* it lasted from one scan to a later one */
};

/* What the kernel counts for every thread, whether anybody traces or not. */
struct thread_counters {
	__u64 on_cpu_ns;
	__u64 queued_ns;
	__u64 sleeps;
	__u64 file_calls[2]; /* reads, then writes */
};

/* Sums over the threads of a stratum. The loader swaps them for 0. All are signed. */
struct stratum_totals {
	struct thread_counters grown;
	/* Of the scan periods in which a thread ran, its time asleep and its time as runnable. */
	__u64 active_ns[2];
};

/* The key of the time that threads were absent in a sched_window. */
struct sched_window_key {
	__u32 row_id; /* 0 outside a call */
	__u16 stratum;
	__u16 state;
};

#define SCHED_WINDOW_KEYS 1024

/* Written by the loader, but for `met`. */
struct scan_control {
	__u64 scan_period_ns;	 /* the mean time from one scan to the next */
	__u64 opened_ns;	 /* when the present sched_window began */
	__u64 interval_end_ns;	 /* 0 unless this scan ends an interval */
	__u32 off_cpu_threads;	 /* the active threads that the last scan found absent */
	__u32 one_in;		 /* it sends one in so many of those */
	__u32 in_sched_window;	 /* a sched_window is open */
	__u32 ends_sched_window; /* this scan is the last of it */
};
