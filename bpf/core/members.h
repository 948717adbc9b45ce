/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Whether a task is a target right now, and its id. */
#pragma once

#include "bpf/core/call_state.h"

#define MAX_CGROUP_DEPTH 64

const volatile bool targets_cgroup; /* Without it, the verifier is spared the walk. */

/* The struct upid of a pid for the namespace at this depth. */
static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

/*
 * Returns a task's id in the loader's pid namespace, or 0 if it has none there.
 * bpf_get_ns_current_pid_tgid() would fail for a task in a namespace nested below that one.
 */
static __always_inline __u32 visible_id(struct pid *pid)
{
	struct upid *upid = upid_at(pid, status.pid_level);

	if (BPF_CORE_READ(pid, level) < status.pid_level ||
	    (__u64)BPF_CORE_READ(upid, ns) != status.pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

/* In an open scope a task can be a target without descending from a marked thread. */
static __always_inline bool scope_is_open(void)
{
	return control.scope == SCOPE_CGROUP || control.scope == SCOPE_MACHINE;
}

__noinline int cgroup_is_target(__u64 address)
{
	struct cgroup *cgroup = (void *)address;

	for (int depth = 0; targets_cgroup && depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
		__u64 id = BPF_CORE_READ(cgroup, kn, id);

		for (int i = 0; i < TARGET_CGROUPS; i++)
			if (id == control.cgroup_ids[i])
				return id != 0;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

static __always_inline bool outside_cgroup(struct task_struct *task)
{
	return control.scope == SCOPE_CGROUP &&
	       !cgroup_is_target((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
}

/* The loader's children are its readers, unless it has launched a command or names them. */
static __always_inline bool is_our_helper(struct task_struct *task)
{
	return !control.held && BPF_CORE_READ(task, real_parent, tgid) == status.loader_tgid;
}

static __always_inline bool may_be_traced(struct task_struct *task)
{
	return status.loader_tgid && task->tgid != status.loader_tgid &&
	       !(scope_is_open() && is_our_helper(task)) && !(task->flags & PF_KTHREAD) &&
	       !outside_cgroup(task);
}

/* A target's calls are much slower if it stops for a debugger at each. */
static __always_inline void look_for_debugger(struct task_struct *task)
{
	if (unlikely(task->ptrace))
		BPF_CORE_READ_STR_INTO(&status.debugger, task, parent, group_leader, comm);
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	return bpf_task_storage_get(&threads, task, 0, 0);
}

/* Returns NULL if there is no memory for its storage. */
static __noinline struct thread *try_to_mark(struct task_struct *task, __u32 state)
{
	struct thread *thread =
		bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (thread && thread->call.state == STATE_UNMARKED) {
		thread->call.group = state == STATE_HELD ? GROUP_HELD : hook_task_group(task);
		call_marked(&thread->call, state);
	}
	return thread;
}

static __always_inline struct thread *mark(struct task_struct *task, __u32 state)
{
	struct thread *thread = try_to_mark(task, state);

	if (!thread)
		atomic_add(status.lost, 1);
	return thread;
}

/* Adds a thread's lifetime until `now`. Its last switch and the iterator race to do that. */
static __always_inline void add_lifetime(struct cpu_state *cpu, struct thread *thread, __u64 now,
					 bool goes_on)
{
	__u64 since_ns = thread->counted_ns;

	if (since_ns && since_ns <= now &&
	    __sync_val_compare_and_swap(&thread->counted_ns, since_ns, now) == since_ns)
		atomic_add(cpu->outside.lifetime_ns, now - since_ns);
	if (!goes_on)
		thread->counted_ns = 0;
}

static __always_inline void end_lifetime(struct thread *thread)
{
	struct cpu_state *cpu = thread->counted_ns ? only_value(&cpus) : NULL;

	if (cpu)
		add_lifetime(cpu, thread, bpf_ktime_get_ns(), false);
}

/* Returns the storage of a task that is a target, or NULL. */
static __always_inline struct thread *member(struct task_struct *task)
{
	/* Most bystanders have no BPF storage at all, which shows without a helper call. */
	struct thread *thread = control.counting && task->bpf_storage ? thread_of(task) : NULL;

	if (!thread || thread->call.state == STATE_UNMARKED)
		return NULL;
	if (!outside_cgroup(task))
		return thread;
	/* It has left the cgroup. Freeing its storage is unsafe under the scheduler's lock. */
	thread->off_since_ns = thread->call.left_cpu_ns = 0;
	end_lifetime(thread);
	hook_thread_departed(thread);
	call_abandoned(&thread->call);
	return NULL;
}
