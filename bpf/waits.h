/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Timing the waits of a call, from when its thread leaves a CPU until it has one again. */
#pragma once

#include "bpf/members.h"
#include "bpf/timing.h"

static __always_inline void add_wait(__u32 index, __u64 since_ns, __u64 now, bool ends)
{
	struct record *record = record_at(index);

	if (record && now > since_ns)
		atomic_add(record->wait_ns, now - since_ns);
	if (record && ends)
		atomic_add(record->waits, 1);
}

/* Under --light most waits come here. Trying the thread's last row spares a hash look-up. */
static __always_inline void find_underway_row(struct call *call, struct task_struct *task, __u64 id,
					      __u32 user)
{
	__u64 group = call_group(task, call, id, user);
	struct record *last = record_at(call->record);

	if (!last || last->key.call != id || last->key.group != group || is_private(call->record))
		call->record = row_record(task, id, group, user);
}

/* A thread has left its CPU. That counts as a wait only if the thread is inside a call. */
static __always_inline void begin_wait(struct call *call, struct task_struct *task, __u64 now,
				       __u32 user)
{
	__u64 id = call->state == STATE_FRESH ? pending_call(task) : 0;

	if (id) {
		find_underway_row(call, task, id, user);
		call_found_underway(call, now);
	}

	struct record *record = record_at(call->record);

	if (!record || !in_call(call))
		return;
	if (call->state == STATE_COUNTED) {
		/* Its start was not timed, so assume that it ran as long as the last timed call. */
		call_waited(call, now - record->lead_ns);
	} else if (call->state == STATE_TIMED && !call->wait_ns && is_private(call->record)) {
		__s64 lead_ns = stamp_at_ns(call, now) - call->start_ns;

		record->lead_ns = lead_ns > 0 ? lead_ns : 0;
	}
	add_run_delay(record, call, task);
	call->left_cpu_ns = now;
}

/* `since_ns` is the start of the part that collect_waits() has not added to the row yet, or 0. */
static __always_inline void end_wait(struct call *call, __u64 since_ns, __u64 now)
{
	if (since_ns)
		add_wait(call->record, since_ns, now, true);
	if (call->left_cpu_ns) {
		call->wait_ns += now - call->left_cpu_ns;
		call->skipped_ns += now - call->left_cpu_ns;
		call->left_cpu_ns = 0;
	}
}

/* Drops a wait for a CPU that only the loader held, since it would not happen without tracing. */
static __always_inline void forgive_wait(struct thread *thread)
{
	struct call *call = &thread->call;

	if (!call->left_cpu_ns)
		return;
	if (sends_wait_stacks)
		return; /* Its stack has been sent, and the flame graph must add up. */
	call->skipped_ns += bpf_ktime_get_ns() - call->left_cpu_ns;
	thread->off_since_ns = call->left_cpu_ns = 0;
}

/* Adds the waits in progress to their rows, so that a blocked server is not an empty report. */
SEC("iter/task")
int collect_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;

	if (!thread || outside_cgroup(task))
		return 0;

	__u64 since_ns = thread->off_since_ns;
	__u32 index = thread->call.record;
	__u64 now = bpf_ktime_get_ns();

	if (since_ns && !task->on_cpu &&
	    __sync_val_compare_and_swap(&thread->off_since_ns, since_ns, now) == since_ns)
		add_wait(index, since_ns, now, false);
	return 0;
}
