/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Timing a thread's waits, from when it leaves a CPU until it has one again. A wait is a sleep,
 * which a waking ends, and then a time as runnable. A preempted thread has only the second. A wait
 * in a call is added to the call's row, and any other to the sums of a CPU.
 */
#pragma once

#include "bpf/core/quota.h"
#include "bpf/core/sleeps.h"
#include "bpf/core/timing.h"

#define TIMED_WAKINGS 64 /* one in so many */

/* A segment of a wait, which lasts until now. */
struct wait_segment {
	__u64 since_ns;
	__u64 runnable_ns;  /* as in struct thread, so it may be before `since_ns` */
	__u64 throttled_ns; /* at most so much of the time as runnable was the quota's doing */
};

static __always_inline __u64 runq_ns_of(const struct wait_segment *segment, __u64 now)
{
	__u64 from_ns =
		segment->runnable_ns > segment->since_ns ? segment->runnable_ns : segment->since_ns;

	return segment->runnable_ns && now > from_ns ? now - from_ns : 0;
}

static __always_inline __u64 throttled_ns_of(const struct wait_segment *segment, __u64 runq_ns)
{
	return segment->throttled_ns < runq_ns ? segment->throttled_ns : runq_ns;
}

/* These are atomic because a switch can interrupt the iterator. */
static __always_inline void add_outside_wait(struct outside_sums *sums,
					     const struct wait_segment *segment, __u64 now)
{
	__u64 runq_ns = runq_ns_of(segment, now);

	if (now > segment->since_ns)
		atomic_add(sums->wait_ns, now - segment->since_ns);
	atomic_add(sums->runq_ns, runq_ns);
	if (unlikely(segment->throttled_ns))
		atomic_add(sums->throttled_ns, throttled_ns_of(segment, runq_ns));
}

static __always_inline void add_call_wait(const struct call *call,
					  const struct wait_segment *segment, __u64 now, bool ends)
{
	struct record *record = record_at(call->record);
	/* A call that began before tracing is not counted, so nor is it among those that waited. */
	bool is_calls_first = !call->wait_ns && segment->since_ns == call->left_cpu_ns &&
			      call->state != STATE_UNDERWAY;
	__u64 runq_ns = runq_ns_of(segment, now);

	if (!record)
		return;
	if (now > segment->since_ns)
		atomic_add(record->wait_ns, now - segment->since_ns);
	atomic_add(record->runq_ns, runq_ns);
	if (unlikely(segment->throttled_ns))
		atomic_add(record->throttled_ns, throttled_ns_of(segment, runq_ns));
	if (ends)
		atomic_add(record->waits, 1);
	if (unlikely(ends != is_calls_first))
		atomic_add(record->extra_waits, ends ? 1 : -1);
}

static __always_inline void add_wait(struct cpu_state *cpu, const struct call *call,
				     const struct wait_segment *segment, __u64 now, bool ends)
{
	if (call->wait_row_id == ROW_OUTSIDE)
		add_outside_wait(&cpu->outside, segment, now);
	else
		add_call_wait(call, segment, now, ends);
}

/* Tells the features how long a thread has waited for a CPU that its quota would have let it use.
 */
static __always_inline void announce_queuing(struct cpu_state *cpu, struct task_struct *task,
					     const struct thread *thread, const struct call *call,
					     const struct wait_segment *segment, __u64 now)
{
	__u64 runq_ns = runq_ns_of(segment, now);

	if (hook_calls_are_followed() && segment->since_ns)
		hook_thread_queued(cpu, task, thread, call->wait_row_id,
				   runq_ns - throttled_ns_of(segment, runq_ns), now);
}

/* Trying the thread's last row spares a hash look-up. */
static __always_inline void find_underway_row(struct call *call, struct task_struct *task, __u64 id,
					      __u32 user)
{
	__u64 group = hook_call_group(task, call, id, user);
	struct record *last = record_at(call->record);

	if (!last || last->key.call != id || last->key.group != group || is_private(call->record))
		call->record = hook_row_record(task, id, group, user);
}

static __always_inline void begin_outside_wait(struct call *call, __u32 flags, __u64 now)
{
	call->wait_row_id = ROW_OUTSIDE;
	call->wait_flags = flags;
	call->left_cpu_ns = now;
}

/* A thread has left its CPU. That is a wait, unless it is a command that has yet to be launched. */
static __always_inline void begin_wait(struct call *call, struct task_struct *task, __u64 now,
				       __u32 user)
{
	__u64 id = call->state == STATE_FRESH ? pending_call(task) : 0;

	if (id) {
		find_underway_row(call, task, id, user);
		call_found_underway(call, now);
	}

	hook_count_at_wait(call, task, user);

	struct record *record = record_at(call->record);

	if (!record || !in_call(call)) {
		if (call->state != STATE_HELD)
			begin_outside_wait(call, outside_flags(task), now);
		return;
	}
	if (call->state == STATE_COUNTED)
		call_waited(call, now);
	call->wait_row_id = record->row_id;
	call->wait_flags = sleep_flags(task, call, record->key.call, user);
	call->left_cpu_ns = now;
}

static __always_inline void become_runnable(struct thread *thread, struct task_struct *task,
					    __u64 now)
{
	thread->runnable_ns = now;
	thread->quota_mark = quota_clock(task);
}

/* Lets the other programs see the wait that the stored call has begun, if it has begun one. */
static __always_inline void publish_wait(struct thread *thread, struct task_struct *task,
					 bool runnable)
{
	thread->runnable_ns = thread->quota_mark = 0;
	if (runnable && thread->call.left_cpu_ns)
		become_runnable(thread, task, thread->call.left_cpu_ns);
	barrier();
	thread->off_since_ns = thread->call.left_cpu_ns;
}

/*
 * What on_waking() has taken since it read `began_ns`. A run that takes no stack is timed only now
 * and then, and the others get the least of the last two that were.
 */
static __always_inline __u64 waking_time_ns(struct cpu_state *cpu, __u64 began_ns, bool took_stack)
{
	if (took_stack)
		return bpf_ktime_get_ns() - began_ns;
	if (unlikely(cpu->wakings++ % TIMED_WAKINGS == 0)) {
		__u64 now = bpf_ktime_get_ns(), reading_ns = bpf_ktime_get_ns() - now;

		cpu->waking_ns[1] = cpu->waking_ns[0];
		cpu->waking_ns[0] = now - began_ns > reading_ns ? now - began_ns - reading_ns : 0;
	}
	return cpu->waking_ns[0] < cpu->waking_ns[1] ? cpu->waking_ns[0] : cpu->waking_ns[1];
}

/* Takes our time out of the waker's. The stopwatch too is a tracepoint and a clock reading. */
static __always_inline void deduct_from_waker(struct cpu_state *cpu, __u64 began_ns,
					      bool took_stack)
{
	if (!cpu->traced ||
	    (!in_call(&cpu->call) && !(bpf_get_current_task_btf()->flags & PF_IO_WORKER)))
		return;

	struct record *record = record_at(cpu->call.record);
	__u64 ns = control.stopwatch_cost_ns + waking_time_ns(cpu, began_ns, took_stack);

	if (!in_call(&cpu->call)) {
		cpu->outside.waking_ns += ns;
		return;
	}
	cpu->call.skipped_ns += ns;
	hook_cpu_delayed(cpu, ns);
	if (record)
		atomic_add(record->waking_ns, ns);
}

/* This runs where the waker is. sched_wakeup may run on the sleeper's CPU instead. */
SEC("?tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	if (!task->bpf_storage)
		return 0;

	__u64 now = bpf_ktime_get_ns();
	struct thread *thread = thread_of(task);
	struct cpu_state *cpu = only_value(&cpus);
	__u64 since_ns = thread ? thread->off_since_ns : 0;

	if (!cpu || !since_ns || thread->runnable_ns || now < since_ns)
		return 0;
	become_runnable(thread, task, now);

	if (unlikely(thread->call.wait_flags & STACK_MAYBE_LOCK))
		thread->call.wait_flags = woken_futex_flags(task);
	thread->call.wait_flags |= hook_sleep_ending(cpu, thread, now - since_ns, now);

	__u64 period_ns = draw_sleep(cpu, &thread->call, now - since_ns, now);
	bool kept = hook_wants_sleep(thread, task, now - since_ns, now);
	struct sleep_event *event =
		period_ns || kept || hook_needs_frames(ctx, cpu, task, thread, now)
			? describe_sleep(task, &thread->call, now - since_ns, false)
			: NULL;

	if (event) {
		event->woken_ns = now;
		describe_waker(ctx, cpu, event);
	}
	if (event && period_ns)
		send_sleep(event, period_ns);
	if (event && kept)
		hook_keep_sleep(thread, task, event);
	hook_sleep_ended(cpu, task, thread, event, true);
	deduct_from_waker(cpu, now, event);
	return 0;
}

/* How long the task that is about to run has been on its run queue, if the kernel notes that. */
static __always_inline __u64 queued_ns(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->sched_info.last_queued) ||
	    !bpf_core_field_exists(task->se.cfs_rq) || !task->sched_info.last_queued)
		return 0;
	return task->se.cfs_rq->rq->clock - task->sched_info.last_queued;
}

/*
 * A sleeper is about to run, and no waking was seen. Mostly that came while it was still leaving
 * its CPU. Returns the sleep, if it was sampled.
 */
static __noinline struct sleep_event *
end_sleep_unseen(struct cpu_state *cpu, struct task_struct *task, struct thread *thread)
{
	__u64 now = bpf_ktime_get_ns(), since_ns = thread->off_since_ns;
	__u64 queue_ns = queued_ns(task);
	__u64 ns = now - since_ns > queue_ns ? now - since_ns - queue_ns : 0;
	__u64 period_ns = draw_sleep(cpu, &thread->call, ns, now);
	struct sleep_event *event =
		period_ns ? describe_sleep(task, &thread->call, ns, false) : NULL;

	thread->runnable_ns = since_ns + ns;
	if (event)
		send_sleep(event, period_ns);
	return event;
}

/* It is a function of its own, so that the two do not add up on the stack. */
static __noinline void announce_unseen(struct cpu_state *cpu, struct task_struct *task,
				       const struct thread *thread, const struct sleep_event *event)
{
	hook_sleep_ended(cpu, task, thread, event, false);
}

/* `rest` is what collect_waits() has not added to the row yet, if its `since_ns` is not 0. */
static __always_inline void end_wait(struct cpu_state *cpu, const struct wait_segment *rest,
				     __u64 now)
{
	struct call *call = &cpu->call;

	if (rest->since_ns)
		add_wait(cpu, call, rest, now, true);
	if (call->left_cpu_ns && call->wait_row_id != ROW_OUTSIDE) {
		call->wait_ns += now - call->left_cpu_ns;
		call->skipped_ns += now - call->left_cpu_ns;
	}
	call->left_cpu_ns = 0;
}

/* Drops a wait for a CPU that only the loader held, since it would not happen without tracing. */
static __always_inline void discard_wait(struct cpu_state *cpu, struct thread *thread)
{
	struct call *call = &thread->call;

	if (!call->left_cpu_ns || hook_keeps_every_wait())
		return;

	__u64 now = bpf_ktime_get_ns(), ns = now - call->left_cpu_ns;

	if (thread->off_since_ns)
		cpu->outside.displaced_ns += now - thread->off_since_ns;
	call->skipped_ns += ns;
	hook_thread_delayed(thread, ns);
	thread->off_since_ns = call->left_cpu_ns = 0;
}

/*
 * A thread's exit is announced before its last switch, so the trace can end between the two. The
 * iterator does not find it then, and would miss all that it had run since it last got a CPU.
 */
SEC("?tp_btf/sched_process_exit")
int BPF_PROG(on_lifetime_end, struct task_struct *task)
{
	struct thread *thread = thread_of(task);
	struct cpu_state *cpu = thread ? only_value(&cpus) : NULL;

	if (cpu && cpu->traced)
		add_lifetime(cpu, thread, bpf_ktime_get_ns(), true);
	return 0;
}

/*
 * Adds the waits in progress to their rows, so that a blocked server is not an empty report. All
 * are cut at the interval's end, however long it takes to visit every thread.
 */
SEC("?iter/task")
int collect_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;
	struct cpu_state *cpu = only_value(&cpus);

	if (!thread || !cpu || outside_cgroup(task))
		return 0;

	struct call call = thread->call;
	struct wait_segment so_far = { thread->off_since_ns, thread->runnable_ns };
	__u64 end_ns = control.end_ns;

	add_lifetime(cpu, thread, end_ns, true);
	if (!so_far.since_ns || so_far.since_ns >= end_ns || task->on_cpu ||
	    __sync_val_compare_and_swap(&thread->off_since_ns, so_far.since_ns, end_ns) !=
		    so_far.since_ns)
		return 0;
	so_far.throttled_ns = is_throttled(task) ? end_ns - so_far.since_ns : 0;
	add_wait(cpu, &call, &so_far, end_ns, false);
	announce_queuing(cpu, task, thread, &call, &so_far, end_ns);
	if (so_far.runnable_ns || !control.sends_sleeps)
		return 0;

	struct sleep_event *event = describe_sleep(task, &call, end_ns - so_far.since_ns, true);

	/* A ring could not hold one for every thread. This way they are made as they are read. */
	if (event)
		bpf_seq_write(context->meta->seq, event, UNENDED_SLEEP_BYTES);
	return 0;
}
