/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs of --light and their loader tell each other. src/analysis/light/README.md has
 * the terms. */
#pragma once

#include "bpf/core/shared/rows.h"

#define WINDOW_OPEN 1

struct call_windows {
	__u32 number; /* counts each opening and each closing, so it has WINDOW_OPEN inside one */
	__u64 opened_ns;
};

/* Which strata a row's calls came from, by its timed calls. */
struct row_strata {
	__u64 calls[STRATA];
};

/* What the kernel counts for every thread, whether anybody traces or not. */
struct thread_counters {
	__u64 on_cpu_ns;
	__u64 queued_ns;
	__u64 sleeps;
	__u64 file_calls[2]; /* reads, then writes */
	__u64 minor_faults;
};

/* Sums over the threads of a stratum. The loader swaps them for 0. All are signed. */
struct stratum_totals {
	struct thread_counters grown;
	/* Of the scan periods in which a thread ran: its time asleep, and its time as runnable. */
	__u64 active_ns[2];
};

/* The key of the time that threads spent off their CPUs inside a scheduler window. */
struct sched_window_key {
	__u32 row_id; /* 0 outside a call */
	__u16 stratum;
	__u16 state; /* an enum off_cpu_state */
};

#define SCHED_WINDOW_KEYS 1024

/* The loader writes all but `off_cpu_threads`. */
struct scan_control {
	__u64 scan_period_ns;	 /* the mean time from one scan to the next */
	__u64 opened_ns;	 /* when the present scheduler window began */
	__u64 interval_end_ns;	 /* 0 unless this scan ends an interval */
	__u32 off_cpu_threads;	 /* how many active threads the last scan found off their CPUs */
	__u32 one_in;		 /* a scan sends one in so many of those */
	__u32 in_sched_window;	 /* a scheduler window is open */
	__u32 ends_sched_window; /* this scan is its last */
};
