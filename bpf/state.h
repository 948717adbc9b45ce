/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs keep for each thread and each CPU. */
#pragma once

#include "bpf/core/shared/rows.h"

/* bpf/core/call_state.h explains these, and relies on their order. */
enum call_state {
	STATE_FRESH,
	STATE_IGNORED,
	STATE_HELD,
	STATE_OUTSIDE,
	STATE_COUNTED,
	STATE_WAITED,
	STATE_TIMED,
	STATE_UNDERWAY,
};

union probe_cookie {
	struct {
		__u32 slot; /* of the probed function, in struct passes */
		/* For a `vfs` function: where the methods that it tries are in file_operations. */
		__u16 method_offsets[2];
	};
	__u64 word;
};

#define NO_METHOD 0 /* the first member of file_operations is `owner` */
#define PROBE_SLOTS 128

/* About how often any thread has entered each probed function. */
struct passes {
	__u64 of_slot[PROBE_SLOTS];
	__u64 in_batch;
	__u64 batch_start_ns;
};

/* After so many passes on a CPU, the loader is woken with the time that they took. */
#define BATCH_PASSES 2048

enum method_state {
	METHOD_UNREACHED,
	METHOD_PROBED,
	METHOD_UNPROBED
};

/* What the function probes have seen of a timed call. */
struct layers {
	__s64 vfs_ns; /* including op_ns */
	__s64 op_ns;
	__s64 removed_ns; /* the probes' cost, kept apart so that only they write it */
	__s16 depth;	  /* how many probed functions it is in */
	__u8 method;
	__u8 dispatched;
	__u8 probing; /* the probes were on when it began */
};

/* A thread's present call, or its last one. */
struct call {
	__u32 state;
	__u32 record;
	__u64 return_ip;
	__u64 group;  /* the thread's group, which a file's may replace in the row */
	__u64 weight; /* how many calls it stands for, if it is timed */
	__u64 start_ns;
	__u64 skipped_ns; /* waits and samples since the start */
	__u64 wait_ns;
	__u64 left_cpu_ns; /* 0 unless it is waiting */
	__u32 wait_row_id; /* the shared record of the row that it waits in */
	__u32 wait_flags;  /* of enum stack_flag */
	__u32 window;	   /* control.window when `state` was last known to hold */
	__u32 stratum;	   /* from 1 to STRATA; 0 until it has one */
	__u32 uncounted;   /* its group was GROUP_UNREAD, so `record` is only a stand-in */
	__u32 was_skipped; /* the kernel has skipped a program for this thread, at any time */
	struct layers layers;
};

/* One wait: a sleep until `runnable_ns`, and then a time as runnable. */
struct span {
	__u64 left_ns;
	__u64 runnable_ns;
	__u64 end_ns;
};

/* What is kept of every call while slow ones are looked for. */
struct slow_timer {
	__u64 began_ns; /* 0 outside a call */
	__u64 call;
	__u64 ours_ns; /* of the time since then, what tracing took */
	__u64 wait_ns;
	__u64 runq_ns;	    /* this and the next are parts of wait_ns */
	__u64 flagged_ns;   /* of its sleeps, those with a flag that shows a stall */
	__u64 throttled_ns; /* of runq_ns */
	__u64 described_ns; /* the length of its sleep that `long_sleeps` holds, or 0 */
	struct span longest;
};

/* This is a thread's task storage. A task that has it is a target. */
struct thread {
	__u64 token; /* its CPU's, when it left that; it holds until the generation changes */
	struct call call;
	/* 0 unless it waits in a call. reach_cpu() and collect_waits() race to claim it. */
	__u64 off_since_ns;
	__u64 runnable_ns; /* since when in that wait it lacks only a CPU; 0 while it sleeps */
	__u64 quota_mark;  /* what quota_clock() gave then */
	struct slow_timer timer;
};

/* What the threads of a stratum have done on one CPU, in windows. */
struct stratum {
	__u64 calls;
	__u64 on_cpu_ns;
	__u64 switches;
	__u64 sleeps;
	__u64 file_calls[2]; /* reads, then writes */
};

struct row_strata {
	__u64 calls[STRATA];
};

#define CACHED_ROWS 512
#define CACHED_REQUESTS 64
#define SLEEP_BUDGETS 64

/* The programs whose skips are counted. */
enum skip_kind {
	SKIP_ENTER,
	SKIP_EXIT,
	SKIP_SUBMIT,
	SKIP_COMPLETE,
	SKIP_KINDS
};

/* The target's events that no program saw. */
struct skipped_events {
	__u64 calls;
	__u64 results;
	__u64 requests;
	__u64 completions;
};

struct cached_row {
	__u64 call;
	__u64 group;
	__u32 record;
	__u32 may_truncate; /* then the flags of each call need a look */
};

/*
 * A thread's call lives here while the thread runs, and in task storage while it does not. That
 * moves the look-up of the storage from every call to every context switch.
 */
struct cpu_state {
	__u64 token; /* address of the thread's saved registers plus the generation, or 0 */
	__u32 generation;
	__u32 traced; /* the running thread is a target */
	struct call call;
	__u64 task;	 /* the running thread, as far as we know */
	__u64 displaced; /* the target from which the loader has just taken this CPU, or 0 */
	__u64 running_since_ns;
	__u64 switch_ns; /* what on_switch() takes between two of the target's threads */
	__u64 wakings;
	__u64 waking_ns[2]; /* what on_waking() took when it was last timed, and before */
	__u64 on_cpu_ns;
	__u64 switches;	      /* to a target */
	__u64 stolen_ns;      /* of on_cpu_ns, by a hypervisor */
	__u64 steal_mark_ns;  /* the run queue's sum when we last added to that */
	__s64 passes_to_skip; /* before a probe next counts */
	__u64 calls;	      /* by any thread, in the windows of --light */
	__u64 turns; /* its switches in windows, and those between bystanders in sched_windows */
	__u64 windowed_switches; /* its switches to a target in sched_windows */
	__u64 file_calls[2]; /* the running target's, when they were last added to its stratum */
	__u32 private_records;
	__u32 refreshing;
	__u32 window;  /* control.window when it last looked at its thread */
	__u32 sampled; /* on_sample() has run since `sample_timer` last expired */
	struct slow_timer timer;
	struct cached_row rows[CACHED_ROWS + CACHED_REQUESTS];
	__u32 request_record; /* of the latest submission, until a completion follows */
	__u32 last_cqe_skip;  /* 1 + the index of the latest quiet one, until it was looked at; or 0
			       */
	struct stratum strata[STRATA];
	__u64 skips_seen[SKIP_KINDS]; /* the kernel's counters; see bpf/core/skips.h */
	struct skipped_events skipped;
	__u64 sample_timer;
	__u64 all_sleeps_paid_ns; /* this and the next are explained in bpf/core/sleeps.h */
	__u64 sleeps_paid_ns[SLEEP_BUDGETS];
};
