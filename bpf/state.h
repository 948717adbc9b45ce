/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the programs keep for each call, thread, CPU and row. A feature's state is one member, which
 * has the feature's name. Only that feature's folder uses it.
 */
#pragma once

#include "bpf/core/shared/rows.h"
#include "bpf/examples/state.h"
#include "bpf/faults/state.h"
#include "bpf/groups/state.h"
#include "bpf/light/state.h"
#include "bpf/network/state.h"
#include "bpf/probes/state.h"
#include "bpf/rivals/state.h"
#include "bpf/roots/state.h"
#include "bpf/slow/state.h"
#include "bpf/uring/state.h"

/* bpf/core/call_state.h explains these, and relies on their order. */
enum call_state {
	STATE_UNMARKED,
	STATE_FRESH,
	STATE_IGNORED,
	STATE_HELD,
	STATE_OUTSIDE,
	STATE_COUNTED,
	STATE_WAITED,
	STATE_TIMED,
	STATE_UNDERWAY,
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
	__u64 left_cpu_ns;	/* 0 unless it is waiting */
	__u32 wait_row_id;	/* the row that it waits in, or ROW_OUTSIDE */
	__u32 wait_flags;	/* of enum stack_flag */
	__u32 was_skipped;	/* the kernel has skipped a program for this thread, at any time */
	__u32 storage_marks[2]; /* see storage_flags() */
	struct examples_call examples;
	__u64 refused_ns; /* when it last failed to take a lock, if it has not slept since */
	struct groups_call groups;
	struct light_call light;
	struct layers probes;
};

/* This is a thread's task storage. A task that has it is a target. */
struct thread {
	__u64 token; /* its CPU's, when it left that; it holds until the generation changes */
	struct call call;
	/* 0 unless it waits. reach_cpu() and collect_waits() race to claim it. */
	__u64 off_since_ns;
	__u64 runnable_ns; /* since when in that wait it lacks only a CPU; 0 while it sleeps */
	__u64 quota_mark;  /* what quota_clock() gave then */
	__u64 counted_ns;  /* its lifetime has been added up to here; 0 while that does not run */
	struct rivals_thread rivals;
	struct network_thread network;
	struct faults_thread faults;
	struct slow_timer slow;
};

/* What a CPU has added up of the time that no row holds. */
struct outside_sums {
	__u64 lifetime_ns;  /* of the target's threads, which all their time must add up to */
	__u64 wait_ns;	    /* in no call */
	__u64 runq_ns;	    /* of wait_ns */
	__u64 throttled_ns; /* of runq_ns */
	__u64 waking_ns;    /* what on_waking() added to io_uring's threads */
	__u64 displaced_ns; /* waits for a CPU that only the loader held, which are in no other sum
			     */
};

#define CACHED_ROWS 512
#define SLEEP_BUDGETS 64

/* See bpf/core/idle_exit.h. */
struct idle_exit {
	__u64 most_ns;	  /* a bound on it; 0 unless the thread's turn began on an idle CPU */
	__u64 runtime_ns; /* the scheduler's sum before that turn */
	__u32 record;	  /* of the call that slept */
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
	struct idle_exit idle_exit;
	__u64 switch_ns; /* what on_switch() takes between two of the target's threads */
	__u64 wakings;
	__u64 waking_ns[2]; /* what on_waking() took when it was last timed, and before */
	__u64 on_cpu_ns;
	__u64 switches;	     /* to a target */
	__u64 stolen_ns;     /* of on_cpu_ns, by a hypervisor */
	__u64 steal_mark_ns; /* the run queue's sum when we last added to that */
	__u32 private_records;
	__u32 refreshing;
	__u64 sampled; /* on_sample() has run since `sample_timer` last expired */
	__u64 sample_timer;
	struct outside_sums outside;
	struct examples_cpu examples;
	struct faults_cpu faults;
	struct rivals_cpu rivals;
	struct roots_cpu roots;
	struct network_cpu network;
	struct probes_cpu probes;
	struct slow_timer slow;
	struct cached_row rows[CACHED_ROWS];
	struct skip_count entries;
	struct skip_count exits;
	__u64 all_sleeps_paid_ns; /* this and the next are explained in bpf/core/sleeps.h */
	__u64 sleeps_paid_ns[SLEEP_BUDGETS];
	struct uring_cpu uring;
	struct light_cpu light;
};

/*
 * Every row has one shared record. A row that proves hot also gets a private record on each CPU
 * that makes the call, so that counting needs neither a lock nor a contended cache line.
 */
struct record {
	/* A private record adds to these without atomics, so the loader never clears them. */
	__u64 calls;
	__u64 bytes;

	/* These choose the next call to time. In a shared record, every call is timed. */
	__s32 countdown;
	__u32 gap;    /* the calls from the last timed one to the next */
	__u32 stride; /* the mean gap */
	__u32 row_id; /* the index of its row's shared record; 0 unless it is in use */
	__u64 last_timed_ns;
	__s64 last_cpu_ns;
	__s64 waiter_cpu_ns; /* of the last timed call that waited */

	/* These are atomic, and the loader swaps them for 0. A timed call counts `gap` times. */
	__u64 unnamed_errors; /* those for which `errnos` had no slot */
	__u64 interrupted;
	__u64 stopped; /* by seccomp */
	__u64 wait_ns;
	__u64 waits; /* those that have ended */
	__u64 runq_ns;
	__u64 throttled_ns; /* of runq_ns */
	__u64 idle_exit_ns; /* likewise */
	__u64 extra_waits;  /* signed: `waits`, less the calls that waited */
	__u64 waking_ns;    /* what on_waking() added to these calls */
	__u64 tail_ns;	    /* CPU time of calls that began before tracing did */
	__u64 clocked;	    /* the timed calls, each counted once */
	__u64 timed;
	__u64 timed_ns; /* signed: the tracer's mean cost is taken out of each call */
	__u64 timed_spread;
	__u64 max_ns;
	struct probes_record probes;
	struct uring_record uring;
	struct pattern_record patterns[PATTERN_COUNT]; /* of `timed` */
	__u64 errnos[ERRNO_SLOTS];
	__u64 latencies[LATENCY_BUCKETS];

	struct row_key key;
	__u64 inherited_calls; /* of `calls`, those of the rows that had this record before */
} __attribute__((aligned(64)));

/* Programs on one CPU can interrupt one another, so each has scratch space of its own. */
enum scratch_user {
	SCRATCH_ENTER,
	SCRATCH_EXIT,
	SCRATCH_SWITCH,
	SCRATCH_ITERATOR,
	SCRATCH_SAMPLE,
	SCRATCH_SUBMIT,
	SCRATCH_COMPLETE,
	SCRATCH_COUNT
};

/* These can be added to an enum scratch_user. */
#define SCRATCH_MASK 0x0f
#define LOOK_ONLY 0x10	/* make no label for a new subject */
#define MAY_DEFER 0x20	/* answer GROUP_UNREAD if an argument is not in memory */
#define AFTER_EXEC 0x40 /* the call has replaced the program, and its arguments with it */
#define IS_HEAVY 0x80	/* its label and its row may come from the reserve */
#define IS_REST 0x100	/* they may come from three quarters of that */

/* The programs whose skipped runs are counted. */
enum skip_kind {
	SKIP_ENTER,
	SKIP_EXIT,
	SKIP_SUBMIT,
	SKIP_COMPLETE,
	SKIP_KINDS
};
