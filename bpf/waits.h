/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Context switches: a thread's call moves between its CPU and its storage, and waits are timed. */
#pragma once

#include "bpf/threads.h"
#include "bpf/timing.h"
#include "bpf/x86_calls.h"

static __always_inline bool in_call(const struct call *call)
{
	return call->state >= STATE_COUNTED;
}

/* The row of a call whose entry we did not see, or 0 if the task is in none. */
static __noinline __u32 underway_record(struct task_struct *task, __u64 group)
{
	return call_pending(task) ? shared_record(call_saved(task), group) : 0;
}

/* Settles whether a fresh thread, now known to be in the kernel, is in a call. */
static __always_inline void settle(struct call *call, struct task_struct *task, __u64 now)
{
	call->record = underway_record(task, call->group);
	call->state = call->record ? STATE_UNDERWAY : STATE_OUTSIDE;
	call->start_ns = now;
	call->run_delay_ns = run_delay_ns(task);
	reset_clock(call, 0);
}

static __always_inline void add_wait(__u32 index, __u64 since_ns, __u64 now)
{
	struct record *record = record_at(index);

	if (since_ns < control.start_ns)
		since_ns = control.start_ns;
	if (record && now > since_ns)
		atomic_add(record->wait_ns, now - since_ns);
}

static __always_inline void load_thread(struct cpu_state *cpu, struct thread *thread, __u64 now)
{
	cpu->call = thread->call;
	cpu->running_since_ns = now;
	barrier();
	cpu->traced = true;
}

static __always_inline struct thread *store_thread(struct cpu_state *cpu, struct task_struct *task,
						   __u64 now)
{
	struct thread *thread = thread_of(task);

	cpu->traced = false;
	cpu->on_cpu_ns += now - cpu->running_since_ns;
	if (thread)
		thread->call = cpu->call;
	return thread;
}

/*
 * Looks at the running thread again, after the loader has changed something. A sample that
 * interrupts a storage call finds no storage on 6.1, so its failure to find any is not `certain`.
 */
static __noinline void refresh(struct cpu_state *cpu, bool certain)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 generation = control.generation;
	__u64 now = bpf_ktime_get_ns();

	cpu->refreshing = true;
	barrier();
	if (cpu->traced)
		store_thread(cpu, task, now);

	struct thread *thread = control.counting ? thread_of(task) : NULL;

	if (thread) {
		thread->off_since_ns = 0;
		load_thread(cpu, thread, now);
	}
	if (thread || certain)
		cpu->generation = generation;
	barrier();
	cpu->refreshing = false;
}

static __always_inline void begin_wait(struct call *call, struct task_struct *task, __u64 now)
{
	struct record *record = record_at(call->record);

	if (!record)
		return;
	if (call->state == STATE_COUNTED) {
		/* Nobody saw it start. The last timed call of its row stands in for that part. */
		reset_clock(call, 0);
		call->start_ns = now - record->lead_ns;
		call->state = STATE_WAITED;
	} else if (call->state == STATE_TIMED && !call->wait_ns && is_private(call->record)) {
		__s64 lead_ns = now - call->start_ns - call->skipped_ns;

		record->lead_ns = lead_ns > 0 ? lead_ns : 0;
	}
	add_run_delay(record, call, task);
	/* The whole wait is known on arrival: these hold its start meanwhile. */
	call->wait_ns -= now;
	call->skipped_ns -= now;
}

static __noinline void leave_cpu(struct cpu_state *cpu, struct task_struct *task)
{
	__u64 now = bpf_ktime_get_ns();
	struct call *call = &cpu->call;

	if (task->__state & TASK_DEAD) {
		if (call->state > STATE_COUNTED)
			finish_timing(call, call->state, now);
		call->state = STATE_OUTSIDE;
		if (control.scope == SCOPE_THREAD)
			status.thread_gone = true;
	}
	if (call->state == STATE_FRESH)
		settle(call, task, now);
	if (in_call(call))
		begin_wait(call, task, now);

	struct thread *thread = store_thread(cpu, task, now);

	if (thread && in_call(call))
		thread->off_since_ns = now;
}

static __noinline void reach_cpu(struct cpu_state *cpu, struct task_struct *task,
				 struct thread *thread)
{
	__u64 since_ns = __sync_lock_test_and_set(&thread->off_since_ns, 0);
	struct call *call = &thread->call;

	if (call->state == STATE_FRESH)
		settle(call, task, 0);

	/* A private record belongs to the CPU on which the call began, which may be another. */
	if (in_call(call) && is_private(call->record)) {
		struct record *record = record_at(call->record);

		if (record && record->key.cpu != bpf_get_smp_processor_id())
			call->record = local_record(cpu, record->home, false);
	}

	/* Read last, so that this program's time is part of the wait and not of the call's work. */
	__u64 now = bpf_ktime_get_ns();

	if (in_call(call)) {
		call->wait_ns += now;
		call->skipped_ns += now;
		if (since_ns)
			add_wait(call->record, since_ns, now);
	}
	load_thread(cpu, thread, now);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct cpu_state *cpu = only_value(&cpus);

	if (!cpu)
		return 0;
	if (cpu->generation != control.generation)
		refresh(cpu, true);
	if (cpu->traced)
		leave_cpu(cpu, prev);

	struct thread *thread = control.counting && next->pid ? thread_of(next) : NULL;

	if (thread)
		reach_cpu(cpu, next, thread);
	return 0;
}

/* Adds the waits in progress to their rows, so that a blocked server is not an empty report. */
SEC("iter/task")
int collect_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;

	if (!thread)
		return 0;

	__u64 since_ns = thread->off_since_ns;
	__u32 index = thread->call.record;
	__u64 now = bpf_ktime_get_ns();

	if (!since_ns || task->on_cpu)
		return 0;
	if (thread->call.state == STATE_FRESH)
		index = underway_record(task, thread->call.group);
	if (index && __sync_val_compare_and_swap(&thread->off_since_ns, since_ns, now) == since_ns)
		add_wait(index, since_ns, now);
	return 0;
}
