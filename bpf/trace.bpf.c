// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The tracer's BPF object: the core and the features, joined by the hooks of bpf/hooks.h. They
 * share static functions, so they are headers.
 */
#include "bpf/core/affinity.h"
#include "bpf/core/calls.h"
#include "bpf/core/cgroups.h"
#include "bpf/core/clock.h"
#include "bpf/core/samples.h"
#include "bpf/core/threads.h"
#include "bpf/core/tracers.h"
#include "bpf/examples/examples.h"
#include "bpf/examples/mappings.h"
#include "bpf/faults/handler.h"
#include "bpf/faults/samples.h"
#include "bpf/faults/totals.h"
#include "bpf/groups/groups.h"
#include "bpf/light/scan.h"
#include "bpf/network/timers.h"
#include "bpf/probes/probes.h"
#include "bpf/rivals/rivals.h"
#include "bpf/roots/waits.h"
#include "bpf/runtimes/python/send.h"
#include "bpf/slow/report.h"
#include "bpf/stacks/stacks.h"
#include "bpf/uring/requests.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

HOOK bool hook_calls_are_seen(void)
{
	return light_calls_are_seen();
}

HOOK bool hook_calls_are_followed(void)
{
	return light_calls_are_followed();
}

HOOK bool hook_cpu_is_outdated(const struct cpu_state *cpu)
{
	return light_cpu_is_outdated(cpu);
}

HOOK __u64 hook_cpu_refreshing(struct cpu_state *cpu)
{
	return light_cpu_refreshing(cpu);
}

HOOK __u64 hook_task_group(struct task_struct *task)
{
	return task_group(task);
}

HOOK __u64 hook_call_group(struct task_struct *task, const struct call *call, __u64 id, __u32 user)
{
	return call_group(task, call, id, user);
}

HOOK __u64 hook_entered_group(struct call *call, __u64 id)
{
	return entered_group(call, id);
}

HOOK __u32 hook_row_record(struct task_struct *task, __u64 id, __u64 group, __u32 user)
{
	return row_record(task, id, group, user);
}

HOOK __u32 hook_entered_record(struct call *call, struct task_struct *task, __u64 id, __u64 group)
{
	return entered_record(call, task, id, group);
}

HOOK void hook_count_at_wait(struct call *call, struct task_struct *task, __u32 user)
{
	groups_count_at_wait(call, task, user);
}

HOOK void hook_count_at_sample(struct call *call, struct task_struct *task, __u64 now)
{
	groups_count_at_sample(call, task, now);
}

HOOK void hook_count_at_exit(struct call *call, long result, __u64 end_ns)
{
	groups_count_at_exit(call, result, end_ns);
}

HOOK void hook_rows_retired(struct cpu_state *cpu)
{
	uring_rows_retired(cpu);
}

HOOK void hook_any_call_entered(struct cpu_state *cpu)
{
	light_any_call_entered(cpu);
}

HOOK void hook_call_entered(struct cpu_state *cpu, __u64 id)
{
	slow_call_entered(cpu, id);
	faults_call_entered(cpu);
}

HOOK void hook_call_returning(struct cpu_state *cpu)
{
	light_add_file_calls(cpu);
	slow_call_returning(cpu);
	faults_call_returning(cpu);
}

HOOK void hook_call_returned(void *context, struct cpu_state *cpu, long result)
{
	slow_call_returned(context, cpu, result);
}

HOOK void hook_count_skips(struct cpu_state *cpu, bool is_target)
{
	uring_count_skips(cpu, is_target);
}

HOOK void hook_calls_skipped(struct cpu_state *cpu, struct task_struct *task)
{
	light_add_file_calls(cpu);
	slow_calls_skipped(cpu, task);
}

HOOK void hook_call_timed(const struct call *call, __u32 row_id, __u32 weight)
{
	light_call_timed(call, row_id, weight);
}

HOOK void hook_clock_reset(struct call *call)
{
	probes_clock_reset(call);
}

HOOK __s64 hook_removed_ns(const struct call *call)
{
	return probes_removed_ns(call);
}

HOOK __s64 hook_stopwatch_cost_ns(const struct call *call)
{
	return probes_stopwatch_cost_ns(call);
}

HOOK bool hook_timed_call_ended(struct record *record, const struct call *call, __s64 cpu_ns,
				__s64 stopwatch_cost_ns)
{
	return probes_timed_call_ended(record, call, cpu_ns, stopwatch_cost_ns);
}

HOOK void hook_pattern_found(struct call *call, enum pattern pattern, __s64 cpu_ns)
{
	examples_pattern_found(call, pattern, cpu_ns);
}

HOOK void hook_unusual_call_ended(struct call *call, long result)
{
	examples_call_ended(call, result);
}

HOOK void hook_cpu_delayed(struct cpu_state *cpu, __u64 ns)
{
	slow_add_delay(&cpu->slow, ns);
}

HOOK void hook_thread_delayed(struct thread *thread, __u64 ns)
{
	slow_add_delay(&thread->slow, ns);
}

HOOK void hook_thread_marked(struct task_struct *task, struct thread *thread)
{
	slow_thread_marked(task, thread);
	light_thread_marked(task, thread);
}

HOOK void hook_thread_execed(struct task_struct *task)
{
	light_thread_execed(task);
}

HOOK void hook_thread_departed(struct thread *thread)
{
	slow_forget_stored(thread);
	faults_thread_departed(thread);
}

HOOK void hook_cpu_switched(struct cpu_state *cpu)
{
	light_cpu_switched(cpu);
}

HOOK void hook_slice_began(struct cpu_state *cpu, struct task_struct *prev, bool from_target,
			   struct task_struct *next, bool to_target)
{
	rivals_slice_began(cpu, prev, from_target, next, to_target);
}

HOOK void hook_thread_leaving(struct cpu_state *cpu, struct task_struct *task)
{
	light_thread_leaving(cpu, task);
}

HOOK void hook_thread_died(struct cpu_state *cpu, struct task_struct *task, __u64 now)
{
	slow_thread_died(cpu, task, now);
}

HOOK void hook_thread_ran(struct cpu_state *cpu, __u64 ns)
{
	light_thread_ran(cpu, ns);
}

HOOK void hook_thread_stored(struct cpu_state *cpu, struct task_struct *task, struct thread *thread)
{
	slow_thread_stored(cpu, task, thread);
	rivals_thread_stored(task, thread);
	faults_thread_stored(cpu, task, thread);
	if (hook_calls_are_followed())
		network_thread_stored(task, thread);
}

HOOK void hook_wait_began(void *context, struct task_struct *task, const struct call *call)
{
	stacks_wait_began(context, task, call);
}

HOOK bool hook_keeps_every_wait(void)
{
	return sends_wait_stacks;
}

HOOK void hook_sleep_described(struct task_struct *task, struct sleep_event *event, __u32 user)
{
	faults_sleep_described(task, event, user);
}

HOOK __u64 hook_fault_file(struct task_struct *task)
{
	return faults_file_of(task);
}

HOOK __u32 hook_sleep_ending(const struct cpu_state *cpu, struct thread *thread, __u64 ns,
			     __u64 now)
{
	return network_sleep_ending(cpu, thread, ns, now);
}

HOOK bool hook_needs_frames(void *context, const struct cpu_state *cpu, struct task_struct *task,
			    const struct thread *thread, __u64 now)
{
	return roots_need_frames(context, cpu, task, thread, now);
}

HOOK void hook_sleep_ended(struct cpu_state *cpu, struct task_struct *task,
			   const struct thread *thread, const struct sleep_event *event, bool seen)
{
	roots_sleep_ended(cpu, task, thread, event, seen);
}

HOOK void hook_thread_follows(struct thread *thread, struct task_struct *prev)
{
	slow_thread_follows(thread, prev);
}

HOOK bool hook_wants_sleep(const struct thread *thread, struct task_struct *task, __u64 ns,
			   __u64 now)
{
	return slow_wants_sleep(thread, task, ns, now);
}

HOOK void hook_keep_sleep(struct thread *thread, struct task_struct *task,
			  const struct sleep_event *event)
{
	slow_keep_sleep(thread, task, event);
}

HOOK void hook_thread_loading(struct cpu_state *cpu, struct task_struct *task,
			      struct thread *thread)
{
	light_thread_loading(cpu, task, thread);
	slow_thread_loading(cpu, thread);
	faults_thread_loading(cpu, task, thread);
}

HOOK void hook_wait_ending(struct task_struct *task, const struct call *call, __u64 runnable_ns,
			   __u64 throttled_ns)
{
	stacks_wait_ending(task, call, runnable_ns, throttled_ns);
}

HOOK void hook_wait_ended(struct cpu_state *cpu, __u64 runnable_ns, __u64 throttled_ns, __u64 now)
{
	slow_add_wait(&cpu->slow, &cpu->call, runnable_ns, throttled_ns, now);
}

HOOK void hook_thread_arrived(struct cpu_state *cpu, struct task_struct *task)
{
	slow_thread_arrived(cpu, task);
}

HOOK void hook_thread_queued(struct cpu_state *cpu, struct task_struct *task,
			     const struct thread *thread, __u32 row_id, __u64 ns, __u64 now)
{
	rivals_thread_queued(cpu, task, thread, row_id, ns, now);
	roots_thread_queued(task, thread, ns, now);
}

HOOK void hook_user_sampled(struct cpu_state *cpu, struct task_struct *task,
			    const struct interrupted_regs *regs, struct sample_event *event)
{
	faults_user_sampled(cpu, task, regs, event);
}

HOOK void hook_sample_taken(struct cpu_state *cpu, struct task_struct *task,
			    struct sample_event *event, bool calls_are_seen)
{
	light_sample_taken(event, calls_are_seen);
	probes_sample_taken(event);
	uring_sample_taken(cpu, task, event);
	slow_sample_taken(cpu, event);
	faults_catch_up(cpu, task, event);
	faults_sample_taken(cpu, task, event);
}

HOOK void hook_sample_sent(void *context, struct task_struct *task,
			   const struct sample_event *event)
{
	stacks_sample_sent(context, task, event);
	roots_sample_sent(task, event);
}

HOOK long hook_send_stack_part(__u32 ring, void *record, __u64 size)
{
	return ring == RING_OF_STACKS
		       ? bpf_ringbuf_output(&stacks, record, size, BPF_RB_NO_WAKEUP)
		       : bpf_ringbuf_output(&slow_calls, record, size, BPF_RB_NO_WAKEUP);
}

HOOK void hook_stack_copied(__u32 ring, __u32 serial)
{
	python_send_frames(ring, serial);
}
