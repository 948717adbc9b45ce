/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the loader tells the programs, and what they tell it. */
#pragma once

#include "bpf/core/shared/rows.h"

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
	__u64 window_opened_ns;
	__u64 start_ns;
	__u64 cgroup_id;
	__u32 scope;
	__u32 held;	  /* the target is a command that has yet to call execve */
	__u32 rate_shift; /* samples come 2 to this power times as often as usual */
	__u32 time_every_call;
	__u32 sends_sleeps;
	__s64 stopwatch_cost_ns; /* the time that the clock shows for a call that does nothing */
	__u64 interrupt_cost_ns; /* of a sample, the part that on_sample() cannot time */
	__u32 probing;
	__u32 has_kretprobes;
	__s64 dispatched_cost_ns; /* the same, when the clock starts at the dispatcher */
	__s64 probe_inside_ns;	  /* of a pair of probes, the cost between their two stamps */
	__s64 vfs_outside_ns;	  /* the rest of a pair's cost, for a `vfs` function */
	__s64 method_outside_ns;  /* and for a method */
	__u64 end_ns;		  /* of the interval that is being collected */
} __attribute__((aligned(64)));

#define WANTED_METHODS 16

/* A wanted method's address has, in place of its top byte, its word in struct file_operations. */
#define METHOD_SLOT_SHIFT 56

/* Written by the programs, seldom. */
struct status {
	__u64 lost;
	__u32 shared_records;
	__u32 marked_threads;
	__u32 marked_processes;
	__u32 assigned_strata;
	__u32 thread_gone;
	__u32 saw_seccomp;
	__u32 loader_tgid;
	__u32 pid_level; /* the loader's pid namespace: its depth and its address */
	__u64 pid_namespace;
	__s64 clock_offset_ns;		      /* of the loader's time namespace */
	__u64 wanted_methods[WANTED_METHODS]; /* methods seen in use without a probe */
	char debugger[16]; /* the name of a program that holds a target by ptrace(), or nothing */
} __attribute__((aligned(64)));

#define MAX_ROOTS 1024
