/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Who had the CPU while one of the target's threads waited for it. Each CPU remembers its last few
 * slices. Waits are drawn in proportion to their length, as sleeps are. For each that is drawn, the
 * task that ran at a random moment of it is sent.
 */
#pragma once

#include "bpf/core/sleeps.h"
#include "bpf/rivals/shared.h"

#define RIVAL_PRICE 21

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} rival_events SEC(".maps");

/* The scheduler has just read this clock, so it costs nothing. */
static __always_inline __u64 scheduler_ns(struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) ? task->se.cfs_rq->rq->clock
						      : bpf_ktime_get_ns();
}

static __always_inline struct slice *slice_before(struct slices *slices, __u64 steps)
{
	__u64 index = slices->last - steps;

	barrier_var(index);
	return &slices->at[index % SLICES];
}

static __always_inline void rivals_slice_began(struct cpu_state *cpu, struct task_struct *prev,
					       bool from_target, struct task_struct *next,
					       bool to_target)
{
	struct slices *slices = &cpu->rivals.slices;
	struct slice *last = slice_before(slices, 0);

	/* If switches have gone unseen, `prev` is taken to have run all along. */
	if (unlikely(last->task != address_of(prev)))
		*last = (struct slice){ 0, address_of(prev), prev->pid };
	last->is_target = from_target;
	slices->last++;
	*slice_before(slices, 0) =
		(struct slice){ scheduler_ns(next), address_of(next), next->pid, to_target };
}

static __always_inline void rivals_thread_stored(struct task_struct *task, struct thread *thread)
{
	thread->rivals.last_cpu = 1 + task->wake_cpu;
}

/* Before Linux 5.19 only this CPU's can be had. */
static __always_inline struct cpu_state *state_of_cpu(__u32 cpu)
{
	if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_map_lookup_percpu_elem))
		return bpf_map_lookup_percpu_elem(&cpus, &(__u32){ 0 }, cpu);
	return cpu == bpf_get_smp_processor_id() ? only_value(&cpus) : NULL;
}

/*
 * Copies the slice at a random moment of the last `ns`, or of as much of that as the CPU remembers.
 * It is global, like the next, so that it is verified once.
 */
__noinline int find_slice(__u32 cpu, __u64 ns, __u64 now, struct slice *found)
{
	struct cpu_state *state = state_of_cpu(cpu);

	if (!state || !found)
		return 0;

	struct slices *slices = &state->rivals.slices;
	__u64 known_ns = now - slice_before(slices, SLICES - 1)->start_ns;
	__u64 moment_ns = now - 1 - mix(ns, now) % (ns < known_ns ? ns : known_ns);

	for (int steps = 0; steps < SLICES; steps++) {
		*found = *slice_before(slices, steps);
		if (found->start_ns <= moment_ns)
			break;
	}
	return 0;
}

__noinline int send_rival(const struct slice *slice, __u64 ns, int is_outside)
{
	if (!slice)
		return 0;

	struct task_struct *task = (void *)slice->task;
	struct rival_event event = { ns, .is_outside = is_outside };

	if (!task || BPF_CORE_READ(task, pid) != slice->pid)
		return 0;
	if (slice->is_target)
		event.holder = HOLDER_TARGET;
	else if (BPF_CORE_READ(task, tgid) == status.loader_tgid ||
		 BPF_CORE_READ(task, real_parent, tgid) == status.loader_tgid)
		event.holder = HOLDER_TOOL;
	else if (slice->pid)
		event.holder = HOLDER_BYSTANDER;
	/* What a task that has exited points at may have been freed. */
	if (!BPF_CORE_READ(task, exit_state)) {
		task = BPF_CORE_READ(task, group_leader);
		event.pid = visible_id(BPF_CORE_READ(task, thread_pid));
		event.cgroup_id = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
	}
	bpf_core_read_str(event.comm, sizeof(event.comm), &task->comm);
	bpf_ringbuf_output(&rival_events, &event, sizeof(event), BPF_RB_NO_WAKEUP);
	return 0;
}

/* A thread that was preempted waited on the CPU that it left, even if another then took it over. */
static __noinline void draw_rival(struct task_struct *task, const struct thread *thread, __u64 ns,
				  __u64 weight_ns, bool is_outside)
{
	bool was_preempted = thread && thread->rivals.last_cpu &&
			     thread->runnable_ns == thread->call.left_cpu_ns;
	struct slice slice = { 0 };

	find_slice(was_preempted ? thread->rivals.last_cpu - 1 : task->wake_cpu, ns,
		   scheduler_ns(task), &slice);
	send_rival(&slice, weight_ns, is_outside);
}

static __always_inline void rivals_thread_queued(struct cpu_state *cpu, struct task_struct *task,
						 const struct thread *thread, __u32 row_id,
						 __u64 ns, __u64 now)
{
	__u64 period_ns = draw_wait(ns, now, doublings(cpu->rivals.paid_ns, now, RIVAL_PRICE));

	if (!period_ns || !control.scope)
		return;
	pay(&cpu->rivals.paid_ns, now, present_price(RIVAL_PRICE));
	draw_rival(task, thread, ns, ns > period_ns ? ns : period_ns, row_id == ROW_OUTSIDE);
}
