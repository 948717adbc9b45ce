/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Marking the target's threads: those that exist when tracing starts, and those that come later. */
#pragma once

#include "bpf/core/switches.h"
#include "bpf/core/variants.h"

#define MAX_ANCESTORS 128

__noinline int is_root(__u64 pid)
{
	__u32 id = visible_id((struct pid *)pid);

	return bpf_map_lookup_elem(&roots, &id) != NULL;
}

/* A leader that has exited stands for its process while any other thread of that lives. */
static __always_inline bool is_over(struct task_struct *task)
{
	return task->exit_state && (task->pid != task->tgid || control.scope == SCOPE_THREAD ||
				    !BPF_CORE_READ(task, signal, live.counter));
}

static __always_inline bool in_scope(struct task_struct *task)
{
	if (!may_be_traced(task) || is_over(task))
		return false;
	if (scope_is_open())
		return true;
	if (control.scope == SCOPE_THREAD)
		return is_root((__u64)BPF_CORE_READ(task, thread_pid));
	for (int i = 0; i < MAX_ANCESTORS && BPF_CORE_READ(task, pid); i++) {
		if (is_root((__u64)BPF_CORE_READ(task, group_leader, thread_pid)))
			return true;
		if (control.scope != SCOPE_TREES || is_our_helper(task))
			break;
		task = BPF_CORE_READ(task, real_parent);
	}
	return false;
}

static __always_inline void meet_loader(struct task_struct *loader)
{
	struct pid *pid = BPF_CORE_READ(loader, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	status.pid_level = level;
	status.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
	status.loader_tgid = loader->tgid;
}

/*
 * Begins the wait of a thread that no switch has shown yet. One that was running when it was marked
 * may have left its CPU before that CPU knew of the mark, so each pass looks again.
 */
static __always_inline void adopt_waiter(struct thread *thread, struct task_struct *task)
{
	if (thread->call.state != STATE_FRESH || thread->counted_ns || task->on_cpu ||
	    !hook_calls_are_followed())
		return;
	thread->counted_ns = control.start_ns;
	begin_wait(&thread->call, task, control.start_ns, SCRATCH_ITERATOR);
	publish_wait(thread, task, !task->__state);
}

/* Returns its storage, or NULL if it is no target. */
static __always_inline struct thread *mark_if_in_scope(struct task_struct *task)
{
	/* The registers of a leader that has exited still show it inside exit(). */
	enum call_state state = task->exit_state ? STATE_IGNORED : STATE_FRESH;
	struct thread *thread =
		in_scope(task) ? mark(task, control.held ? STATE_HELD : state) : NULL;

	if (!thread)
		return NULL;
	hook_thread_marked(task, thread);
	status.marked_threads++;
	if (task->pid == task->tgid)
		status.marked_processes++;
	return thread;
}

SEC("iter/task")
int mark_existing(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!status.loader_tgid)
		meet_loader(bpf_get_current_task_btf());

	struct thread *thread = task ? thread_of(task) ?: mark_if_in_scope(task) : NULL;

	if (thread)
		adopt_waiter(thread, task);
	return 0;
}

/* The running task has just made `child`. Returns whether that is a target, and not marked yet. */
static __always_inline bool inherits_mark(struct task_struct *child)
{
	struct task_struct *parent = bpf_get_current_task_btf();
	bool follow = control.scope >= SCOPE_TREES ||
		      (control.scope == SCOPE_PROCESSES && child->tgid == parent->tgid);

	return follow && thread_of(parent) && !thread_of(child);
}

/* A new thread begins its life by waiting for a CPU. `thread` may be NULL. */
static __always_inline void welcome(struct task_struct *child, struct thread *thread)
{
	hook_thread_marked(child, thread);
	if (!thread || !hook_calls_are_followed())
		return;
	thread->counted_ns = bpf_ktime_get_ns();
	begin_outside_wait(&thread->call, 0, thread->counted_ns);
	publish_wait(thread, child, true);
}

/* create_io_thread(), which starts io_uring's threads, does not pass sched_process_fork. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_fork, struct task_struct *child)
{
	if (inherits_mark(child))
		welcome(child, counts_skips ? try_to_mark(child, STATE_IGNORED)
					    : mark(child, STATE_IGNORED));
	return 0;
}

/*
 * Makes up for a skipped on_fork(). It runs under the scheduler's lock, where it cannot be skipped
 * itself. Only a kernel that is new enough to preempt programs can allocate storage there.
 */
SEC("?tp_btf/sched_wakeup_new")
int BPF_PROG(on_first_wakeup, struct task_struct *child)
{
	if (inherits_mark(child))
		welcome(child, mark(child, STATE_IGNORED));
	return 0;
}

/* The group is renewed, because a thread that calls execve takes over its leader's id. */
static __always_inline int follow_exec(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = only_value(&cpus);

	hook_thread_execed(task);
	if (!cpu || !hook_calls_are_seen())
		return 0;
	if (!knows(cpu, task))
		refresh(cpu, true);
	if (!cpu->traced)
		return 0;
	cpu->call.group = hook_task_group(task);
	call_ran_exec(&cpu->call);
	return 0;
}

RAW_PROGRAM(on_exec, "sched_process_exec", follow_exec)

SEC("?tp/sched/sched_process_exec")
int on_exec_classic(void *event)
{
	follow_exec(event);
	return KEEP_EVENT;
}

/* A task that changes its cgroup may be running, so every CPU must look at its thread again. */
SEC("?tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move)
{
	atomic_add(control.generation, 1);
	return 0;
}
