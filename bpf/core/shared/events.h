/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs send through rings and iterators. */
#pragma once

#include "bpf/state.h"

struct sample_event {
	__u32 row_id; /* the row of the call being entered, run or left; 0 for none */
	__u32 flags;  /* of enum stack_flag */
	__u8 depth;
	__u16 weight;		  /* control.sample_weight when it was taken */
	__u16 gauge_ns;		  /* see read_gauge(); 0 if this sample has no reading */
	__u64 request;		  /* the row of the request of io_uring that it may be of, or 0 */
	__u64 fault_site;	  /* of the page fault that it may be of, or 0 */
	__u64 previous_run_ns;	  /* how long on_sample() took for this CPU's last sample */
	__u64 hidden_caller;	  /* see hidden_caller() */
	__u64 frames[MAX_FRAMES]; /* the innermost first; only `depth` of them are sent */
};

#define SLEEPER_FRAMES 32
#define WAKER_FRAMES 64

/* A sleep, or the part of one that an interval holds. */
struct sleep_event {
	__u64 ns;
	__u64 period_ns;  /* a shorter sleep was drawn by chance, and stands for this much */
	__u64 callee;	  /* see called_before() */
	__u64 fault_site; /* of the page fault that it is in, or 0 */
	__u32 row_id;
	__u32 flags; /* of enum stack_flag */
	__u8 depth;
	__u8 waker_depth; /* 0 if no waking was seen, and then the next seven mean nothing */

	/* The task that was running, which is the waker unless its frames show an interrupt. */
	__u64 woken_ns;
	__u64 waker_call;
	char waker_comm[16];
	__u32 waker_pid;
	__u32 waker_tid;
	__u8 waker_is_idle;
	__u8 waker_is_target;

	struct light_sleep light;

	__u64 frames[SLEEPER_FRAMES + WAKER_FRAMES]; /* the sleeper's, and then the waker's */
};

/* What the iterator writes for a thread that is still asleep. */
#define UNENDED_SLEEP_BYTES __builtin_offsetof(struct sleep_event, frames[SLEEPER_FRAMES])
