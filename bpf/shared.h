/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and their loader have in common. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "bpf/terms.h"

/*
 * A call is its number in the low half, and these flags. CALL_VALID keeps an empty cache entry
 * from matching `read`, whose number is 0.
 */
#define CALL_COMPAT (1ULL << 32)
#define CALL_VALID (1ULL << 33)
#define CALL_OTHER (1ULL << 34) /* any call for which the table had no room */

/* Traits are what the programs know of the first TRAIT_CALLS calls of each table. */
#define TRAIT_CALLS 1024
#define TRAIT_EXEC 0x01
#define TRAIT_NO_RESULT 0x02  /* it returns a restored register */
#define TRAIT_DESCRIPTOR 0x04 /* its first argument is a file descriptor */
#define TRAIT_HIDDEN 0x08     /* it will not be shown, so it gets no row for each group */
#define TRAIT_FUTEX 0x10
#define TRAIT_CONNECTS 0x20  /* its second and third arguments are a peer's address */
#define TRAIT_VANISHES 0x40  /* its descriptor or its thread is gone when it ends */
#define TRAIT_IDLES 0x80     /* unless on a regular file, it sleeps interruptibly only for events */
#define TRAIT_NAME_SHIFT 8   /* two bits say which argument is a file's name, from 1 */
#define TRAIT_BYTES_SHIFT 10 /* the bits from here up are an enum byte_source */

enum trait_table {
	TABLE_NATIVE,
	TABLE_COMPAT,
	TABLE_HIGH, /* the calls from FIRST_HIGH_CALL on, which have 32-bit structures: x32's */
	TABLE_COUNT
};

#define FIRST_HIGH_CALL 0x40000000

/* A row is one call of one group. Under BY_KIND alone, a group is an enum file_class. */
#define GROUP_NONE 0ULL
#define GROUP_MASK (~0ULL >> 1) /* keeps a real group apart from the special ones below */
#define GROUP_UNREAD (~3ULL)	/* not known until the kernel has paged the call's argument in */
#define GROUP_OTHER (~2ULL)	/* all the groups for which the table had no room */
#define GROUP_HELD (~1ULL)	/* a launched command before its execve; it never gets a row */
#define GROUP_CALIBRATION (~0ULL)

enum file_class {
	CLASS_NONE,
	CLASS_DISK,
	CLASS_TMPFS,
	CLASS_DIRECTORY,
	CLASS_NETWORK,
	CLASS_FUSE,
	CLASS_PROCFS,
	CLASS_SYSFS,
	CLASS_PIPE,
	CLASS_TCP,
	CLASS_UDP,
	CLASS_UNIX,
	CLASS_SOCKET,
	CLASS_TERMINAL,
	CLASS_DEVICE,
	CLASS_EVENTFD,
	CLASS_EPOLL,
	CLASS_TIMERFD,
	CLASS_SIGNALFD,
	CLASS_IO_URING,
	CLASS_ANONYMOUS,
	CLASS_COUNT,
};

#define LABEL_TEXT_BYTES 488

/* What a label's `text` holds. */
enum label_form {
	FORM_NONE,
	FORM_PATH,	/* the names in a path from last to first, each with its NUL */
	FORM_NAME,	/* a name as the program gave it */
	FORM_LONG_NAME, /* nothing, and `inode` is the name's key in `long_names` */
	FORM_PEER,	/* a struct peer */
};

/* What a group is called. What does not apply is 0. */
struct label {
	__u64 task;   /* the group of its thread or process, which has a label of its own */
	__u64 cgroup; /* likewise */
	__u64 inode;  /* of a socket, a pipe or a namespace, which has no path */
	__u32 pid;
	__u32 tid;
	__u32 length; /* of `text` */
	__u16 class;
	__u8 form;
	__u8 cut; /* the start of the path did not fit */
	char comm[16];
	char text[LABEL_TEXT_BYTES];
};

#define UNIX_NAME_BYTES 108

struct peer {
	__u16 family;
	__u16 port;   /* in network order */
	__u16 length; /* of `address`; 0 for anyone, and for a Unix socket without a name */
	__u16 serves; /* the port or the Unix name is our own end's */
	__u8 address[UNIX_NAME_BYTES + 4];
};

#define LONGEST_NAME 4096 /* one more than the kernel accepts */
#define LONG_NAMES 256

struct name {
	char text[LONGEST_NAME + 16];
};

/* Programs on one CPU can preempt one another, so each has scratch space of its own. */
enum scratch_user {
	SCRATCH_ENTER,
	SCRATCH_EXIT,
	SCRATCH_SWITCH,
	SCRATCH_ITERATOR,
	SCRATCH_SAMPLE,
	SCRATCH_COUNT
};

/* The spare room is for the verifier, which cannot see that a name is added only where it fits. */
struct roomy_label {
	struct label label;
	char room[256];
};

#define ANY_CPU (~0ULL)

struct row_key {
	__u64 call;
	__u64 group;
	__u64 cpu; /* ANY_CPU for the row's shared record */
};

#define LATENCY_BUCKETS 128 /* the last has no upper end */
#define ERRNO_SLOTS 12
#define ERRNO_SHIFT 48	 /* a slot holds an errno above this bit, and a count below it */
#define SPREAD_UNIT_NS 8 /* keeps a sum of squares within 64 bits */

struct pattern_record {
	__u64 calls;
	__u64 cpu_ns; /* signed */
	__u64 bytes;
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
	__u32 home;   /* the index of the row's shared record; 0 until this one is in use */
	__u64 last_timed_ns;
	__s64 last_cpu_ns;
	__s64 waiter_cpu_ns; /* of the last timed call that waited */

	/* These are atomic, and the loader swaps them for 0. A timed call counts `gap` times. */
	__u64 errors;
	__u64 interrupted;
	__u64 stopped; /* by seccomp */
	__u64 wait_ns;
	__u64 waits; /* those that have ended */
	__u64 runq_ns;
	__u64 throttled_ns; /* of runq_ns */
	__u64 extra_waits;  /* signed: `waits`, less the calls that waited */
	__u64 waking_ns;    /* what on_waking() added to these calls */
	__u64 tail_ns;	    /* CPU time of calls that began before tracing did */
	__u64 clocked;	    /* the timed calls, each counted once */
	__u64 timed;
	__u64 timed_ns; /* signed: the tracer's mean cost is taken out of each call */
	__u64 timed_spread;
	__u64 max_ns;
	__u64 probed;	   /* of `timed`, those with function probes on */
	__u64 stamped;	   /* of `probed`, those in which a probe fired */
	__u64 opaque;	   /* of `probed`, those whose file's method had no probe */
	__u64 dispatch_ns; /* signed, like the next four */
	__u64 vfs_ns;
	__u64 op_ns;
	__u64 opaque_ns;
	__u64 removed_ns;			       /* the probes' cost */
	struct pattern_record patterns[PATTERN_COUNT]; /* of `timed` */
	__u64 errnos[ERRNO_SLOTS];
	__u64 latencies[LATENCY_BUCKETS];

	struct row_key key;
} __attribute__((aligned(64)));

/* Index 0 means no record. The calls that find the table full all share RECORD_OVERFLOW. */
#define RECORD_OVERFLOW 1
#define RECORD_FIRST 2
#define UNGROUPED_RECORDS 1024 /* the shared ones that groups leave free */
#define PRIVATE_RECORDS 256    /* for each CPU, after the shared ones */

/* bpf/call_state.h explains these, and relies on their order. */
enum call_state {
	STATE_FRESH,
	STATE_IGNORED,
	STATE_HELD,
	STATE_OUTSIDE,
	STATE_COUNTED,
	STATE_WAITED,
	STATE_TIMED,
	STATE_UNDERWAY,
	STATE_MISSED,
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
};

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
	__u32 wait_home;   /* the shared record of the row that it waits in */
	__u32 wait_flags;  /* of enum stack_flag */
	__u32 window;	   /* control.window when `state` was last known to hold */
	__u32 lane;	   /* from 1 to LANE_COUNT; 0 until it has one */
	__u64 queued_ns;   /* the task's run_delay when it was last added to the lane */
	__u64 uncounted;   /* its group was GROUP_UNREAD, so `record` is only a stand-in */
	struct layers layers;
};

/* One wait: a sleep until `runnable_ns`, and then a time as runnable. */
struct span {
	__u64 left_ns;
	__u64 runnable_ns;
	__u64 end_ns;
};

/* What is kept of every call while slow ones are looked for. */
struct watch {
	__u64 began_ns; /* 0 outside a call */
	__u64 call;
	__u64 ours_ns; /* of the time since then, what tracing took */
	__u64 wait_ns;
	__u64 runq_ns;	    /* this and the next are parts of wait_ns */
	__u64 stalled_ns;   /* of its sleeps, those with a flag that shows a stall */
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
	struct watch watch;
};

struct lane {
	__u64 calls;
	__u64 on_cpu_ns;
	__u64 queued_ns;
	__u64 sleeps;
	__u64 file_calls[2]; /* reads, then writes */
	__u64 window_file_calls[2];
};

struct row_lanes {
	__u64 calls[LANE_COUNT];
};

#define CACHED_ROWS 512
#define MAX_STALLS 8
#define SLEEP_BUDGETS 64

struct cached_row {
	__u64 call;
	__u64 group;
	__u64 record;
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
	__u64 file_calls[2];  /* the running target's, when they were last added to its lane */
	__u32 private_records;
	__u32 refreshing;
	__u32 stalls; /* how many of `stalled` are not 0; see bpf/stalls.h */
	struct watch watch;
	struct cached_row rows[CACHED_ROWS];
	struct lane lanes[LANE_COUNT];
	__u64 stalled[MAX_STALLS];
	__u64 all_sleeps_paid_ns; /* this and the next are explained in bpf/sleeps.h */
	__u64 sleeps_paid_ns[SLEEP_BUDGETS];
};

enum scope {
	SCOPE_NONE,
	SCOPE_THREAD,
	SCOPE_PROCESSES,
	SCOPE_TREES,
	SCOPE_CGROUP,
	SCOPE_MACHINE,
};

/* control.window counts each opening and closing of a window of --light, so it is odd in one. */
#define WINDOW_OPEN 1

/* Written by the loader, and read by every call. */
struct control {
	__u32 generation; /* a change makes each CPU look at its running thread again */
	__u32 counting;
	__u32 window;
	__u64 start_ns;
	__u64 cgroup_id;
	__u32 scope;
	__u32 held;  /* the target is a command that has yet to call execve */
	__u32 haste; /* samples come 2 to this power times as often as usual */
	__u32 time_every_call;
	__u32 sends_sleeps;
	__s64 stopwatch_cost_ns; /* the time that the clock shows for a call that does nothing */
	__u64 interrupt_cost_ns; /* of a sample, the part that on_sample() cannot time */
	__u32 probing;
	__s64 dispatched_cost_ns; /* the same, when the clock starts at the dispatcher */
	__s64 probe_inside_ns;	  /* of a pair of probes, the cost between their two stamps */
	__s64 vfs_outside_ns;	  /* the rest of a pair's cost, for a `vfs` function */
	__s64 method_outside_ns;  /* and for a method */
} __attribute__((aligned(64)));

#define WANTED_METHODS 16

/* Written by the programs, seldom. */
struct status {
	__u64 lost;
	__u64 stalled_targets; /* switches to or from a target during a stall */
	__u32 shared_records;
	__u32 marked_threads;
	__u32 marked_processes;
	__u32 dealt_lanes;
	__u32 thread_gone;
	__u32 saw_seccomp;
	__u32 saw_stall;
	__u32 loader_tgid;
	__u32 pid_level; /* the loader's pid namespace: its depth and its address */
	__u64 pid_namespace;
	__s64 clock_offset_ns;		      /* of the loader's time namespace */
	__u64 wanted_methods[WANTED_METHODS]; /* methods seen in use without a probe */
} __attribute__((aligned(64)));

#define MAX_ROOTS 1024

struct sample_event {
	__u32 home;  /* the row of the call being entered, run or left; 0 for none */
	__u16 flags; /* of enum stack_flag */
	__u8 depth;
	__u8 haste;		  /* control.haste when it was taken */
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
	__u32 home;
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

/* The contest of one interval's slow calls. */
struct board {
	__u64 floor_ns;	   /* enough calls have beaten this */
	__u64 passed_over; /* calls that were long enough to list, but did not beat it */
	__u64 lost;	   /* calls that may have beaten it, and found the ring full */
	__u64 counts[LATENCY_BUCKETS]; /* of the calls that were sent */
};

struct slow_rules {
	__u64 least_ns;
	__u32 most;	/* how many calls are wanted */
	__u32 by_total; /* they compete by their whole time, and not by CPU time plus stall */
	__u32 board;	/* the one in use; the loader clears the other */
	struct board boards[2];
};

enum slow_outcome {
	SLOW_RETURNED,
	SLOW_EXITED,
	SLOW_UNFINISHED
};

struct slow_event {
	struct watch watch;
	__u64 end_ns;
	__u64 total_ns;
	__u64 idle_ns; /* of its wait, what was surely for an event */
	__s64 result;
	__u32 home; /* of a call that returned, its row */
	__u16 board;
	__u16 outcome;
	/* The iterator cannot read a thread's memory, so it says where the name and the stack are.
	 */
	__u64 name_address;
	__u64 registers[UNWIND_REGISTERS];
	__u64 stack_address;
	struct roomy_label subject;
	struct sleep_event sleep; /* if `watch.described_ns` is not 0 */
	struct program_stack program;
};

/* It ends after any member, if the rest is not needed. */
struct slow_record {
	struct slow_event event;
	struct name long_name;
	struct stack_copy copy;
};
