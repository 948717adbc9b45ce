/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Under --light, calls are counted only in windows. To scale the counts up by CPU time, threads are
 * dealt out to lanes, and each row notes the lanes that its calls came from.
 *
 * No other header knows whether there are windows. They report events to the windows_*() hooks,
 * which do nothing without --light.
 */
#pragma once

#include "bpf/groups.h"
#include "bpf/timing.h"

const volatile bool has_windows;

/* Whether sys_enter and sys_exit are being watched, which they always are without --light. */
static __always_inline bool calls_are_seen(void)
{
	return !has_windows || control.window & WINDOW_OPEN;
}

/* Whether every call that is seen to begin is also seen to end. */
static __always_inline bool calls_are_followed(void)
{
	return !has_windows;
}

static __always_inline struct lane *running_lane(struct cpu_state *cpu)
{
	return &cpu->lanes[cpu->call.lane % LANE_COUNT];
}

static __always_inline __u64 run_delay_ns(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/* The kernel counts each task's reads and writes anyway, for /proc/PID/io. */
static __always_inline __u64 file_calls_of(struct task_struct *task, bool writes)
{
	if (!bpf_core_field_exists(task->ioac.syscr))
		return 0;
	return writes ? task->ioac.syscw : task->ioac.syscr;
}

/* Adds the reads and writes that the running target has made since they were last added. */
static __always_inline void add_file_calls(struct cpu_state *cpu, struct task_struct *task,
					   bool in_window)
{
	struct lane *lane = running_lane(cpu);

	for (int writes = 0; writes < 2; writes++) {
		__u64 added = file_calls_of(task, writes) - cpu->file_calls[writes];

		cpu->file_calls[writes] += added;
		lane->file_calls[writes] += added;
		if (in_window)
			lane->window_file_calls[writes] += added;
	}
}

/* Any thread has entered a call, whether it is a target or not. */
static __always_inline void windows_call_entered(struct cpu_state *cpu)
{
	if (!has_windows)
		return;
	cpu->calls++;
	if (cpu->traced)
		running_lane(cpu)->calls++;
}

/* A target's call will be timed, and stands for `weight` calls of the row at `home`. */
static __always_inline void windows_call_timed(const struct call *call, __u32 home, __u32 weight)
{
	struct row_lanes *lanes = has_windows ? bpf_map_lookup_elem(&row_lanes, &home) : NULL;

	if (lanes)
		atomic_add(lanes->calls[call->lane % LANE_COUNT], weight);
}

static __always_inline void windows_call_returned(struct cpu_state *cpu)
{
	if (has_windows)
		add_file_calls(cpu, bpf_get_current_task_btf(), true);
}

/*
 * A call has returned that was not counted. Returns the record for its bytes or its error, or 0.
 * A window misses the results of calls that outlast it. On average just as many calls begin before
 * it and end inside it, so their results stand in.
 */
static __always_inline __u32 windows_uncounted_call_returned(struct call *call, __u32 state)
{
	if (!has_windows)
		return 0;
	if (state != STATE_FRESH)
		return state == STATE_UNDERWAY ? call->record : 0;

	struct task_struct *task = bpf_get_current_task_btf();
	__u64 id = saved_call(task);

	return existing_record(id, call_group(task, call, id, SCRATCH_EXIT | LOOK_ONLY));
}

/* A target's call has been loaded into this CPU's state. */
static __always_inline void windows_thread_loaded(struct cpu_state *cpu, struct task_struct *task)
{
	if (!has_windows)
		return;

	struct call *call = &cpu->call;
	__u64 queued_ns = run_delay_ns(task);
	__u32 window = control.window;
	bool open = window & WINDOW_OPEN;

	/* What is known of a thread's call holds only within one window. */
	if (call->state != STATE_HELD && !(open && call->window == window)) {
		call_forgotten(call, open && call->left_cpu_ns);
		call->window = window;
	}
	/* A thread gets its lane only now, so that none is spent on a thread that never runs. */
	if (call->lane)
		running_lane(cpu)->queued_ns += queued_ns - call->queued_ns;
	else
		call->lane = 1 + __sync_fetch_and_add(&status.dealt_lanes, 1) % LANE_COUNT;
	call->queued_ns = queued_ns;
	cpu->file_calls[0] = file_calls_of(task, false);
	cpu->file_calls[1] = file_calls_of(task, true);
}

/* A target's call is about to go back to its storage. `switched` says that it leaves the CPU. */
static __always_inline void windows_thread_unloading(struct cpu_state *cpu,
						     struct task_struct *task, bool switched)
{
	if (!has_windows)
		return;
	if (switched && task->__state)
		running_lane(cpu)->sleeps++;
	add_file_calls(cpu, task, false);
}

static __always_inline void windows_thread_ran(struct cpu_state *cpu, __u64 on_cpu_ns)
{
	if (has_windows)
		running_lane(cpu)->on_cpu_ns += on_cpu_ns;
}

/* A sample has hit a target. `seen` is what calls_are_seen() said for this sample. */
static __always_inline void windows_sample_taken(struct cpu_state *cpu, struct task_struct *task,
						 struct sample_event *event, bool seen)
{
	event->flags = has_windows && seen ? STACK_IN_WINDOW : 0;
	if (!seen)
		add_file_calls(cpu, task, false);
}
