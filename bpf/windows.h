/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Under --light, calls are counted only in windows. To scale the counts up by CPU time, threads are
 * dealt out to lanes, and each row notes the lanes that its calls came from.
 */
#pragma once

#include "bpf/timing.h"

static __always_inline bool window_is_open(void)
{
	return !has_windows || control.window & WINDOW_OPEN;
}

static __always_inline struct lane *running_lane(struct cpu_state *cpu)
{
	return &cpu->lanes[cpu->call.lane % LANE_COUNT];
}

/* The kernel counts each task's reads and writes anyway, for /proc/PID/io. */
static __always_inline __u64 file_calls_of(struct task_struct *task, bool writes)
{
	if (!bpf_core_field_exists(task->ioac.syscr))
		return 0;
	return writes ? task->ioac.syscw : task->ioac.syscr;
}

static __always_inline void add_one_way(struct cpu_state *cpu, struct task_struct *task,
					bool writes, bool in_window)
{
	struct lane *lane = running_lane(cpu);
	__u64 added = file_calls_of(task, writes) - cpu->file_calls[writes];

	cpu->file_calls[writes] += added;
	lane->file_calls[writes] += added;
	if (in_window)
		lane->window_file_calls[writes] += added;
}

/* Adds those that the running target has made since the last time. */
static __always_inline void add_file_calls(struct cpu_state *cpu, struct task_struct *task,
					   bool in_window)
{
	add_one_way(cpu, task, false, in_window);
	add_one_way(cpu, task, true, in_window);
}

/* For a thread that reaches a CPU. Dealing only then spends no lane on one that never runs. */
static __always_inline void enter_lane(struct cpu_state *cpu, struct task_struct *task)
{
	struct call *call = &cpu->call;
	__u64 queued_ns = run_delay_ns(task);

	if (call->lane)
		running_lane(cpu)->queued_ns += queued_ns - call->queued_ns;
	else
		call->lane = 1 + __sync_fetch_and_add(&status.dealt_lanes, 1) % LANE_COUNT;
	call->queued_ns = queued_ns;
	cpu->file_calls[0] = file_calls_of(task, false);
	cpu->file_calls[1] = file_calls_of(task, true);
}

/* For a timed call, which stands for `weight` of them. */
static __noinline void note_lane(const struct call *call, __u32 home, __u32 weight)
{
	struct row_lanes *lanes = bpf_map_lookup_elem(&row_lanes, &home);

	if (lanes)
		atomic_add(lanes->calls[call->lane % LANE_COUNT], weight);
}

/* What we know of a thread's call holds only within one window. */
static __always_inline void forget_unseen_call(struct call *call)
{
	__u32 window = control.window;
	bool open = window & WINDOW_OPEN;

	if (call->state == STATE_HELD || (open && call->window == window))
		return;
	call_forgotten(call, open && call->left_cpu_ns);
	call->window = window;
}
