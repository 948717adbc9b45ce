/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The program on the cpu-clock event: it sends a target's kernel stack, and the row it is for. */
#pragma once

#include "bpf/core/switches.h"

/* Until sys_enter the state still names the previous call, so the saved registers are asked. */
static __always_inline __u32 kernel_sample_row(struct call *call, struct task_struct *task)
{
	__u64 id = in_call(call) ? 0 : pending_call(task);

	if (!id)
		return row_id_of(call->record);
	return existing_record(id, hook_call_group(task, call, id, SCRATCH_SAMPLE | LOOK_ONLY));
}

/* While calls are not seen, only the saved registers tell which call a thread is in. */
static __always_inline __u32 unseen_call_row(struct call *call, struct task_struct *task)
{
	if (call->state == STATE_HELD || !came_by_call(task))
		return 0;

	__u64 id = saved_call(task);

	return hook_row_record(task, id, hook_call_group(task, call, id, SCRATCH_SAMPLE),
			       SCRATCH_SAMPLE);
}

/* NULL for a bystander. */
static __always_inline struct call *running_call(struct cpu_state *cpu, struct task_struct *task)
{
	/* A target is not refreshed, since we may have interrupted a program using its state. */
	if (hook_cpu_is_outdated(cpu) || (!cpu->traced && !knows(cpu, task)))
		refresh(cpu, false);
	if (!cpu->traced || !control.counting || cpu->task != address_of(task))
		return NULL;
	return &cpu->call;
}

/* While calls are not seen, no CPU holds a thread's call. NULL for a bystander. */
static __always_inline struct call *stored_call(struct task_struct *task)
{
	struct thread *thread = member(task);

	return thread ? &thread->call : NULL;
}

#define MAX_SHIFT_STEPS 256
#define LONG_SHIFTS 32 /* one in so many */
#define MAX_LONG_SHIFT_NS 8192

/*
 * While the period stays the same, samples could hit a loop of constant length in the same few
 * places. A random delay shifts the loop against the timer: mostly by a fraction of a microsecond,
 * and now and then by enough for a loop that switches threads. It is global, so that it is verified
 * once.
 */
__noinline int shift_phase(void)
{
	__u32 random = bpf_get_prandom_u32();

	if (random / MAX_SHIFT_STEPS % LONG_SHIFTS) {
		for (__u32 step = 0; step < random % MAX_SHIFT_STEPS; step++)
			barrier();
		return 0;
	}

	__u64 until_ns = bpf_ktime_get_ns() + (random >> 16) % MAX_LONG_SHIFT_NS;

	for (__u32 step = 0; step < MAX_SHIFT_STEPS && bpf_ktime_get_ns() < until_ns; step++)
		barrier();
	return 0;
}

#define GAUGE_CALLS 16
#define GAUGED_SAMPLES 4 /* one in so many */

/*
 * Times a fixed piece of work that is like our programs', and so tells how fast the CPU is running.
 * The first round only warms it. Returns 0 for most samples.
 */
__noinline int read_gauge(void)
{
	__u64 ns = 0;

	if (bpf_get_prandom_u32() % GAUGED_SAMPLES)
		return 0;
#pragma nounroll
	for (int round = 0; round < 2; round++) {
		__u64 began_ns = bpf_ktime_get_ns();

#pragma unroll
		for (int call = 0; call < GAUGE_CALLS; call++)
			bpf_get_prandom_u32();
		ns = bpf_ktime_get_ns() - began_ns;
	}
	return ns == (__u16)ns ? ns : 0;
}

/*
 * A hidden sample is one that on_timer_expired() takes. The context of any other starts with the
 * registers that it interrupted.
 */
static __always_inline int take_sample(void *context, bool is_hidden)
{
	struct interrupted_regs *regs = context;
	struct sample_event *event = only_value(&sample_scratch);
	struct cpu_state *cpu = only_value(&cpus);
	__u64 size = 0;

	if (!cpu || !event || cpu->refreshing)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	bool seen = hook_calls_are_seen();
	struct call *call = seen ? running_call(cpu, task) : stored_call(task);

	if (!call)
		return 0;

	__u64 began_ns = bpf_ktime_get_ns();

	event->flags = 0;
	if (seen)
		add_steal(cpu, task);
	/* Whatever made the kernel skip our classic programs made it skip on_sample() too. */
	if (seen && notice_skips() && is_hidden)
		return 0;
	event->weight = control.sample_weight;
	event->gauge_ns = read_gauge();
	if (!is_hidden && in_user_mode(regs)) {
		/* Interrupts are off on the way out of a call, so those samples land just after. */
		event->flags |= STACK_IN_USER |
				(just_returned(regs, call->return_ip) ? STACK_RETURNING : 0);
		/* This interrupt has overwritten the call's number among the saved registers. */
		event->row_id = seen ? row_id_of(call->record) : 0;
		if (seen)
			call_seen_in_user_code(call);
		hook_user_sampled(cpu, task, regs, event);
	} else {
		long taken = bpf_get_stack(context, event->frames, sizeof(event->frames), 0);
		bool inside =
			seen && call->state != STATE_FRESH ? in_call(call) : pending_call(task);

		size = taken > 0 ? taken : 0;
		event->hidden_caller = is_hidden ? 0 : hidden_caller(regs);
		if (is_hidden)
			event->flags |= STACK_HIDDEN;
		if (unwinds_by_frame_pointers())
			event->flags |= STACK_BY_FRAME_POINTERS;
		event->flags |=
			(inside ? STACK_IN_CALL : 0) | (is_audited(task) ? STACK_AUDITED : 0);
		if (task->flags & PF_IO_WORKER)
			event->flags |= STACK_IO_THREAD;
		if (seen)
			hook_count_at_sample(call, task, began_ns);
		event->row_id = seen ? kernel_sample_row(call, task) : unseen_call_row(call, task);
	}
	hook_sample_taken(cpu, task, event, seen);
	barrier_var(size);
	if (size > sizeof(event->frames))
		return 0;
	event->depth = size / sizeof(event->frames[0]);
	size += __builtin_offsetof(struct sample_event, frames);
	if (bpf_ringbuf_output(&samples, event, size, BPF_RB_NO_WAKEUP))
		atomic_add(status.lost, 1);
	if (!is_hidden)
		hook_sample_sent(context, task, event);
	shift_phase();

	/* The unwinder's time grows with the stack's depth, so no calibration can know it. */
	event->previous_run_ns = bpf_ktime_get_ns() - began_ns;
	if (!(event->flags & STACK_IN_USER)) {
		call->skipped_ns += event->previous_run_ns + control.interrupt_cost_ns;
		hook_cpu_delayed(cpu, event->previous_run_ns + control.interrupt_cost_ns);
	}
	return 0;
}

const volatile bool finds_hidden_samples;

SEC("perf_event")
int on_sample(struct interrupted_regs *regs)
{
	struct cpu_state *cpu = finds_hidden_samples ? only_value(&cpus) : NULL;

	if (cpu) {
		struct bpf_perf_event_data_kern *data = (void *)address_of(regs);
		struct perf_event *event = BPF_CORE_READ(data, event);

		cpu->sample_timer = (__u64)&event->hw.hrtimer;
		cpu->sampled = true;
	}
	return take_sample(regs, false);
}

/*
 * The kernel skips on_sample() if the timer has interrupted a classic program. Those are the very
 * samples that measure what our programs cost, so this takes them when the timer's handler is done.
 */
SEC("?tp_btf/hrtimer_expire_exit")
int BPF_PROG(on_timer_expired, struct hrtimer *timer)
{
	struct cpu_state *cpu = only_value(&cpus);

	if (!cpu || cpu->sample_timer != address_of(timer))
		return 0;
	if (!cpu->sampled)
		return take_sample(ctx, true);
	cpu->sampled = false;
	return 0;
}
