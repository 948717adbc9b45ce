/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Context switches, at which a thread's call moves between its CPU and its task storage. */
#pragma once

#include "bpf/core/idle_exit.h"
#include "bpf/core/skips.h"
#include "bpf/core/waits.h"

#define MOST_UNADDED_NS 1000000 /* of the lifetime of a thread that gets a CPU */

/* What a hypervisor has taken from the running task's CPU, as update_rq_clock_task() sums it. */
static __always_inline __u64 steal_ns(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->se.cfs_rq) ||
	    !bpf_core_field_exists(((struct rq *)0)->prev_steal_time_rq))
		return 0;
	return task->se.cfs_rq->rq->prev_steal_time_rq;
}

static __always_inline void add_steal(struct cpu_state *cpu, struct task_struct *task)
{
	__u64 added_ns = steal_ns(task) - cpu->steal_mark_ns;

	cpu->steal_mark_ns += added_ns;
	cpu->stolen_ns += added_ns;
}

static __always_inline void release_cpu(struct cpu_state *cpu, __u64 now)
{
	cpu->traced = false;
	cpu->idle_exit.most_ns = 0;
	cpu->on_cpu_ns += now - cpu->running_since_ns;
	hook_thread_ran(cpu, now - cpu->running_since_ns);
}

static __always_inline void store_thread(struct cpu_state *cpu, struct task_struct *task,
					 bool runnable, __u64 now)
{
	struct thread *thread = thread_of(task);

	if (!thread)
		return;
	thread->call = cpu->call;
	thread->token = cpu->token;
	hook_thread_stored(cpu, task, thread);
	publish_wait(thread, task, runnable);
	/* Without a wait it has died, is about to be looked at again, or has yet to be launched. */
	if (unlikely(!thread->call.left_cpu_ns || task->flags & PF_EXITING))
		add_lifetime(cpu, thread, now, thread->call.left_cpu_ns);
}

static __always_inline void leave_cpu(struct cpu_state *cpu, struct task_struct *task,
				      bool preempted, __u64 now)
{
	struct call *call = &cpu->call;

	hook_thread_leaving(cpu, task);
	look_for_debugger(task);
	if (task->__state & TASK_DEAD) {
		if (clock_runs(call->state))
			finish_timing(call, call->state, stamp_at_ns(call, now), -EINTR);
		call_ended(call);
		hook_thread_died(cpu, task, now);
		if (control.scope == SCOPE_THREAD)
			status.thread_gone = true;
	} else {
		begin_wait(call, task, now, SCRATCH_SWITCH);
	}
	add_steal(cpu, task);
	if (cpu->idle_exit.most_ns)
		add_idle_exit(cpu, task, now);
	release_cpu(cpu, now);
	store_thread(cpu, task, preempted || !task->__state, now);
}

/*
 * The time at the end of on_switch(), so that the program counts as wait and not as work. `left_ns`
 * is the time at its start, or 0. For a call that is not timed, the program's recent minimum is
 * added to that, which spares a reading of the clock.
 */
static __always_inline __u64 arrival_ns(struct cpu_state *cpu, __u64 left_ns)
{
	if (left_ns && cpu->call.state == STATE_WAITED)
		return left_ns + cpu->switch_ns;

	__u64 now = bpf_ktime_get_ns();

	if (left_ns)
		cpu->switch_ns =
			now - left_ns > cpu->switch_ns ? cpu->switch_ns + 1 : now - left_ns;
	return now;
}

static __always_inline void reach_cpu(struct cpu_state *cpu, struct task_struct *task,
				      struct thread *thread, __u64 left_ns, bool is_switch)
{
	hook_thread_loading(cpu, task, thread);

	struct wait_segment rest = { __sync_lock_test_and_set(&thread->off_since_ns, 0),
				     thread->runnable_ns,
				     throttled_since_ns(task, thread->quota_mark) };
	struct call *call = &cpu->call;

	*call = thread->call;
	if (call->state != STATE_HELD)
		call_abandoned(&thread->call); /* sched_switch may fail to show it leaving. */

	/* A private record belongs to the CPU on which the call began, which may be another. */
	if (in_call(call) && is_private(call->record)) {
		struct record *record = record_at(call->record);

		if (record && record->key.cpu != bpf_get_smp_processor_id())
			call->record = local_record(cpu, record->row_id, false);
	}

	if (unlikely(rest.throttled_ns))
		note_quota(address_of(task), rest.throttled_ns);
	if (call->left_cpu_ns)
		hook_wait_ending(task, call, rest.runnable_ns, rest.throttled_ns);
	cpu->steal_mark_ns = steal_ns(task);
	cpu->switches++;

	__u64 now = arrival_ns(cpu, left_ns);

	hook_wait_ended(cpu, rest.runnable_ns, rest.throttled_ns, now);
	if (is_switch)
		announce_queuing(cpu, task, thread, call, &rest, now);
	end_wait(cpu, &rest, now);
	/* The iterator cannot find a thread that is dying, so little may be left for it to add. */
	if (unlikely(!thread->counted_ns))
		thread->counted_ns = now;
	else if (unlikely(now - thread->counted_ns > MOST_UNADDED_NS))
		add_lifetime(cpu, thread, now, true);
	cpu->running_since_ns = now;
	barrier();
	cpu->traced = true;
}

static __always_inline bool knows(const struct cpu_state *cpu, struct task_struct *task)
{
	return cpu->task == address_of(task) && cpu->generation == control.generation;
}

static __noinline void reload_thread(struct cpu_state *cpu, bool certain, __u64 since_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (cpu->traced) {
		__u64 now = bpf_ktime_get_ns();

		release_cpu(cpu, now);
		if (cpu->task == address_of(task))
			store_thread(cpu, task, false, now);
		else
			atomic_add(status.lost, 1);
	}

	struct thread *thread = member(task);

	if (thread)
		reach_cpu(cpu, task, thread, 0, false);
	if (since_ns)
		cpu->running_since_ns = since_ns;
	cpu->token = 0;
	cpu->task = thread || certain ? address_of(task) : 0;
}

/*
 * Looks at the running thread again, because the loader has changed something or sched_switch has
 * missed a switch, as it does on some kernels. A sample is not `certain` that a thread without
 * storage is a bystander: on 6.1 the look-up fails if the sample has interrupted another one.
 */
static __always_inline void refresh(struct cpu_state *cpu, bool certain)
{
	__u32 generation = control.generation;

	cpu->refreshing = true;
	barrier();

	__u64 since_ns = hook_cpu_refreshing(cpu);

	notice_skips();
	reload_thread(cpu, certain, since_ns);
	cpu->generation = generation;
	barrier();
	cpu->refreshing = false;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct cpu_state *cpu = only_value(&cpus);

	if (!cpu || !hook_calls_are_seen())
		return 0;
	hook_cpu_switched(cpu);
	if (!knows(cpu, prev))
		refresh(cpu, true);
	if (counts_skips && (cpu->traced || next->bpf_storage))
		notice_skips();

	__u64 left_ns = cpu->traced ? bpf_ktime_get_ns() : 0;

	if (left_ns) {
		cpu->displaced = prev->__state ? 0 : address_of(prev);
		leave_cpu(cpu, prev, preempt, left_ns);
		if (cpu->call.left_cpu_ns)
			hook_wait_began(ctx, prev, &cpu->call);
	}
	cpu->token = 0;
	cpu->task = address_of(next);

	struct thread *thread = next->pid ? member(next) : NULL;

	if (hook_calls_are_followed())
		hook_slice_began(cpu, prev, left_ns, next, thread);
	if (thread && cpu->displaced == cpu->task)
		discard_wait(cpu, thread);
	else if (thread)
		hook_thread_follows(thread, prev);
	if (cpu->displaced && next->tgid != status.loader_tgid &&
	    (thread || next->real_parent->tgid != status.loader_tgid))
		cpu->displaced = 0;
	if (thread && hook_calls_are_followed() &&
	    unlikely(thread->off_since_ns && !thread->runnable_ns)) {
		announce_unseen(cpu, next, thread, end_sleep_unseen(cpu, next, thread));
		left_ns = 0;
	}
	if (thread) {
		reach_cpu(cpu, next, thread, left_ns, true);
		cpu->token = thread->token;
		if (!prev->pid)
			begin_turn_after_idle(cpu, next, thread);
		hook_thread_arrived(cpu, next);
	}
	return 0;
}
