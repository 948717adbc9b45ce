/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The census and the glimpses of --light. bpf/ledger.h explains them. */
#pragma once

#include "bpf/shared/events.h"

/* How a sleep_event came about. */
enum sighting_kind {
	SEEN_IN_GLIMPSE, /* it lasted for `ns` of a glimpse */
	SEEN_AT_CENSUS,	 /* a census met it, after a stretch of `ns` in which the thread had run */
	SEEN_THROUGHOUT, /* it lasted from one census to a later one */
};

/* What the kernel counts for every thread, whether anybody traces or not. */
struct thread_counters {
	__u64 on_cpu_ns;
	__u64 queued_ns;
	__u64 sleeps;
	__u64 file_calls[2]; /* reads, then writes */
};

/* Sums over the threads of a lane. The loader swaps them for 0. All are signed. */
struct lane_totals {
	struct thread_counters grown;
	/* Of the stretches in which a thread ran, its time asleep and its time as runnable. */
	__u64 restless_ns[2];
};

/* The key of the time that threads were absent in a glimpse. */
struct glimpse_key {
	__u32 home; /* 0 outside a call */
	__u16 lane;
	__u16 absence;
};

#define GLIMPSE_KEYS 1024

/* Written by the loader, but for `met`. */
struct census_orders {
	__u64 stretch_ns;      /* the mean time from one census to the next */
	__u64 opened_ns;       /* when the present glimpse began */
	__u64 interval_end_ns; /* 0 unless this census ends an interval */
	__u32 met;	       /* the restless threads that the last census found absent */
	__u32 one_in;	       /* it sends one in so many of those */
	__u32 glimpsing;       /* a glimpse is open */
	__u32 ends_glimpse;    /* this census is the last of it */
};
