/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which threads are targets: those that exist when tracing starts, and those born later. */
#pragma once

#include "bpf/waits.h"

#define MAX_ANCESTORS 128

static __always_inline bool mark(struct task_struct *task, struct thread *thread)
{
	if (bpf_task_storage_get(&threads, task, thread, BPF_LOCAL_STORAGE_GET_F_CREATE))
		return true;
	atomic_add(status.lost, 1);
	return false;
}

/*
 * A task's id in the namespace of `viewer`, or 0 if it has none there. The helper for this fails
 * for a task in a namespace nested below.
 */
static __always_inline __u32 id_seen_by(struct pid *viewer, struct pid *pid)
{
	__u32 level = BPF_CORE_READ(viewer, level);
	__u64 offset =
		bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid);
	struct upid *ours = (void *)viewer + offset;
	struct upid *theirs = (void *)pid + offset;

	if (BPF_CORE_READ(pid, level) < level ||
	    BPF_CORE_READ(theirs, ns) != BPF_CORE_READ(ours, ns))
		return 0;
	return BPF_CORE_READ(theirs, nr);
}

static __noinline bool is_root(struct pid *viewer, struct pid *pid)
{
	__u32 id = id_seen_by(viewer, pid);

	return bpf_map_lookup_elem(&roots, &id);
}

static __always_inline bool in_scope(struct task_struct *task, struct task_struct *loader)
{
	struct pid *viewer = BPF_CORE_READ(loader, thread_pid);

	if (task->tgid == loader->tgid || task->flags & PF_KTHREAD || task->exit_state)
		return false;
	if (control.scope == SCOPE_THREAD)
		return is_root(viewer, BPF_CORE_READ(task, thread_pid));
	for (int i = 0; i < MAX_ANCESTORS && BPF_CORE_READ(task, pid); i++) {
		if (is_root(viewer, BPF_CORE_READ(task, group_leader, thread_pid)))
			return true;
		if (control.scope != SCOPE_TREES)
			break;
		task = BPF_CORE_READ(task, real_parent);
	}
	return false;
}

SEC("iter/task")
int mark_existing(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || thread_of(task) || !in_scope(task, bpf_get_current_task_btf()))
		return 0;

	struct thread thread = { .call.state = STATE_FRESH };

	if (control.held) {
		thread.call = (struct call){ .state = STATE_HELD, .group = GROUP_HELD };
	} else if (!task->on_cpu) {
		begin_wait(&thread.call, task, control.start_ns);
		thread.off_since_ns = thread.call.left_cpu_ns;
	}
	if (!mark(task, &thread))
		return 0;
	status.has_run_delay = bpf_core_field_exists(task->sched_info.run_delay);
	status.marked_threads++;
	if (task->pid == task->tgid)
		status.marked_processes++;
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	bool follow = control.scope == SCOPE_TREES ||
		      (control.scope == SCOPE_PROCESSES && child->tgid == parent->tgid);

	if (follow && thread_of(parent))
		mark(child, &(struct thread){ .call.state = STATE_IGNORED });
	return 0;
}
