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

#define USUAL_WEIGHT 1024
#define TARGET_CGROUPS 4 /* a pod that is replaced can outlive the start of the next */

/* Written by the loader, but for the last two, and read by every call. */
struct control {
	__u32 generation; /* a change makes each CPU look at its running thread again */
	__u32 counting;
	__u64 start_ns;
	__u32 scope;
	__u32 held;	     /* the target is a command that has yet to call execve */
	__u32 sample_weight; /* the present period of samples, where the usual is USUAL_WEIGHT */
	__u32 rate_halvings; /* how often a long trace has halved all its rates of sampling */
	__u32 time_every_call;
	__u32 sends_sleeps;
	__s64 stopwatch_cost_ns; /* the time that the clock shows for a call that does nothing */
	__u64 interrupt_cost_ns; /* of a sample, the part that on_sample() cannot time */
	__u64 unclocked_ns; /* of on_switch(), which the scheduler bills and our clock does not */
	__u64 end_ns;	    /* of the interval that is being collected */
	__u64 cgroup_ids[TARGET_CGROUPS]; /* the target's latest */
	__u32 cgroups_added;
} __attribute__((aligned(64)));

/* Written by the programs, seldom. */
struct status {
	__u64 lost;
	__u32 shared_records;
	__u32 marked_threads;
	__u32 marked_processes;
	__u32 thread_gone;
	__u32 saw_seccomp;
	__u32 loader_tgid;
	__u32 pid_level; /* the loader's pid namespace: its depth and its address */
	__u64 pid_namespace;
	__s64 clock_offset_ns; /* of the loader's time namespace */
	char debugger[16]; /* the name of a program that holds a target by ptrace(), or nothing */
} __attribute__((aligned(64)));

#define MAX_ROOTS 1024
