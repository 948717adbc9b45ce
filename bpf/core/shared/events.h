/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs send through rings and iterators. */
#pragma once

#include "bpf/state.h"

struct sample_event {
	__u32 row_id; /* the row of the call being entered, run or left; 0 for none */
	__u32 flags;  /* of enum stack_flag */
	__u8 depth;
	__u8 rate_shift;	  /* control.rate_shift when it was taken */
	__u64 request;		  /* see sampled_request() */
	__u64 previous_run_ns;	  /* how long on_sample() took for this CPU's last sample */
	__u64 hidden_caller;	  /* see hidden_caller() */
	__u64 frames[MAX_FRAMES]; /* the innermost first; only `depth` of them are sent */
};

#define SLEEPER_FRAMES 32
#define WAKER_FRAMES 64

/* A sleep, or the part of one that an interval holds. */
struct sleep_event {
	__u64 ns;
	__u64 period_ns; /* a shorter sleep was drawn by chance, and stands for this much */
	__u64 callee;	 /* see called_before() */
	__u32 row_id;
	__u16 flags; /* of enum stack_flag */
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

	/* These are set only under --light. */
	__u8 source;
	__u8 state;
	__u8 stratum;

	__u64 frames[SLEEPER_FRAMES + WAKER_FRAMES]; /* the sleeper's, and then the waker's */
};

/* What the iterator writes for a thread that is still asleep. */
#define UNENDED_SLEEP_BYTES __builtin_offsetof(struct sleep_event, frames[SLEEPER_FRAMES])

enum stack_kind {
	STACK_SAMPLE,
	STACK_WAIT_BEGIN,
	STACK_WAIT_END
};

/* Every stack event starts with this. */
struct stack_head {
	__u32 kind;
	__u32 task; /* tells threads apart; it may not be the id that the user sees */
	__u64 time_ns;
};

struct wait_end_event {
	struct stack_head head;
	__u64 runq_ns;
	__u64 throttled_ns; /* of runq_ns */
};

#define STACK_COPY_BYTES 32768

struct stack_copy {
	__u64 registers[UNWIND_REGISTERS];
	__u64 base;
	__u64 size;
	unsigned char bytes[STACK_COPY_BYTES];
};

/* The program's side of a thread's stack, by frame pointers. */
struct program_stack {
	__u32 pid;
	__u32 depth;
	char comm[16];
	__u64 frames[MAX_FRAMES];
};

struct stack_event {
	struct stack_head head;
	struct sample_event kernel;
	struct program_stack program;
	struct stack_copy copy; /* sent only for DWARF */
};

/* The candidates of one interval's slow calls. */
struct top_n {
	__u64 threshold_ns; /* enough calls have beaten this */
	__u64 passed_over;  /* calls that were long enough to list, but did not beat it */
	__u64 lost;	    /* calls that may have beaten it, and found the ring full */
	__u64 counts[LATENCY_BUCKETS]; /* of the calls that were sent */
};

struct slow_rules {
	__u64 least_ns;
	__u32 most;	/* how many calls are wanted */
	__u32 by_total; /* they compete by their whole time, and not by CPU time plus stall */
	__u32 side;	/* the one in use; the loader clears the other */
	struct top_n top_n[2];
};

enum slow_outcome {
	SLOW_RETURNED,
	SLOW_EXITED,
	SLOW_UNFINISHED
};

struct slow_event {
	struct slow_timer timer;
	__u64 end_ns;
	__u64 total_ns;
	__u64 idle_ns; /* of its wait, what was surely for an event */
	__s64 result;
	__u32 row_id; /* of a call that returned, its row */
	__u16 side;
	__u16 outcome;
	/* The iterator cannot read a thread's memory, so it says where the name and the stack are.
	 */
	__u64 name_address;
	__u64 registers[UNWIND_REGISTERS];
	__u64 stack_address;
	struct padded_label subject;
	struct sleep_event sleep; /* if `timer.described_ns` is not 0 */
	struct program_stack program;
};

/* It ends after any member, if the rest is not needed. */
struct slow_record {
	struct slow_event event;
	struct name long_name;
	struct stack_copy copy;
};
