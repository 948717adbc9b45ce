/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Sending the slow calls. A call may_be_listed by what it may be worth, and raises the floor for
 * later ones by what it surely is: only user space can tell whether every kind of sleep is a stall.
 */
#pragma once

#include "bpf/core/sleeps.h"
#include "bpf/stacks/stacks.h"
#include "bpf/slow/timer.h"

const volatile bool copies_slow_stacks;

MAP(slow_scratch, PERCPU_ARRAY, __u32, struct slow_event, 0, 0);

/* For the iterator: the watches of the threads that are on a CPU, by their identities. */
MAP(running_timers, HASH, __u64, struct slow_timer, 0, 0);
ACCESSOR(running_timers)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} slow_calls SEC(".maps");

/* Counts a call, and lifts the floor to the highest bucket that enough calls have reached. */
__noinline int raise_threshold(__u64 ns)
{
	struct top_n *top = present_top_n();
	__u64 bucket = latency_bucket(ns), reached = 0;

	barrier_var(bucket);
	if (bucket >= LATENCY_BUCKETS)
		bucket = LATENCY_BUCKETS - 1;
	atomic_add(top->counts[bucket % LATENCY_BUCKETS], 1);
	for (int i = LATENCY_BUCKETS - 1; i > 0; i--) {
		reached += top->counts[i];
		if (reached < slow.most)
			continue;
		if (top->threshold_ns < latency_bucket_start_ns(i))
			top->threshold_ns = latency_bucket_start_ns(i);
		break;
	}
	return 0;
}

static __always_inline __u64 ring_quarters_used(void)
{
	return 4 * bpf_ringbuf_query(&slow_calls, BPF_RB_AVAIL_DATA) /
	       bpf_ringbuf_query(&slow_calls, BPF_RB_RING_SIZE);
}

/* Our share is an estimate, and must not take a brief call to nothing, or below its wait. */
static __always_inline __u64 slow_total_ns(const struct slow_timer *timer, __u64 now)
{
	__s64 ns = now - timer->began_ns - timer->ours_ns;

	return ns > (__s64)timer->wait_ns ? (__u64)ns : timer->wait_ns + 1;
}

/* Whether to send a call. `idle_ns` is the part of its wait that was surely for an event. */
__noinline int may_be_listed(const struct slow_timer *timer, __u64 now, __u64 idle_ns,
			     int has_ended)
{
	if (!timer)
		return false;

	struct top_n *top = present_top_n();
	__u64 total_ns = slow_total_ns(timer, now);
	__u64 sleep_ns = slow.by_total ? 0 : timer->wait_ns - timer->runq_ns;
	__u64 worth_ns = total_ns - (slow.by_total ? 0 : idle_ns);

	if (total_ns < slow.least_ns || 2 * worth_ns < total_ns)
		return false;
	if (!has_ended)
		return worth_ns > top->threshold_ns;
	if (worth_ns <= top->threshold_ns) {
		atomic_add(top->passed_over, 1);
		return false;
	}
	/* The last of the ring is kept for calls that are clearly slower than the floor. */
	if (ring_quarters_used() >= 3 && 4 * worth_ns < 5 * top->threshold_ns) {
		atomic_add(top->lost, 1);
		return false;
	}
	if (2 * sleep_ns <= total_ns)
		raise_threshold(total_ns - sleep_ns);
	return true;
}

/* Returns NULL for a call that is not to be sent. The caller fills in the outcome and the stack. */
static __noinline struct slow_event *
describe_slow_call(struct task_struct *task, const struct slow_timer *timer, __u64 now, __u32 user)
{
	__u64 idle_ns = timer->wait_ns - timer->runq_ns - timer->flagged_ns;
	__u32 index = user & SCRATCH_MASK, key = task->pid;

	if (idle_ns && !idles(task, timer->call))
		idle_ns = 0;

	struct slow_event *event = bpf_map_lookup_elem(&slow_scratch, &index);

	if (!event || !may_be_listed(timer, now, idle_ns, index != SCRATCH_ITERATOR))
		return NULL;
	event->timer = *timer;
	event->end_ns = now;
	event->total_ns = slow_total_ns(timer, now);
	event->idle_ns = idle_ns;
	event->side = slow.side;
	event->name_address = event->row_id = event->program.depth = 0;

	void *sleep = timer->described_ns ? bpf_map_lookup_elem(&long_sleeps, &key) : NULL;
	void *kept = traits_of(timer->call) & TRAIT_VANISHES
			     ? bpf_map_lookup_elem(&saved_subjects, &key)
			     : NULL;

	if (bpf_probe_read_kernel(&event->sleep, sizeof(event->sleep), sleep))
		event->timer.described_ns = 0;
	/* A read that fails leaves zeros. */
	if (bpf_probe_read_kernel(&event->subject.label, sizeof(struct label), kept))
		describe_call(task, timer->call, user, &event->subject);
	return event;
}

/* Where the ring fills up, the stack's copy is the first to go. `task` is the running one. */
static __always_inline void send_slow_call(struct task_struct *task, struct slow_event *event,
					   __u32 user)
{
	bool copies = copies_slow_stacks && event->program.depth && ring_quarters_used() < 2;
	struct slow_record *record;

	if (!copies && event->subject.label.form != FORM_LONG_NAME) {
		if (bpf_ringbuf_output(&slow_calls, event, sizeof(*event), BPF_RB_NO_WAKEUP))
			atomic_add(present_top_n()->lost, 1);
		return;
	}
	if (copies) {
		record = bpf_ringbuf_reserve(&slow_calls, sizeof(*record), 0);
		if (record)
			copy_user_stack(&record->copy, task);
	} else {
		record = bpf_ringbuf_reserve(&slow_calls,
					     __builtin_offsetof(struct slow_record, copy), 0);
	}
	if (!record) {
		atomic_add(present_top_n()->lost, 1);
		return;
	}
	bpf_probe_read_kernel(&record->event, sizeof(*event), event);
	bpf_probe_read_kernel(&record->long_name, sizeof(record->long_name), scratch_name(user));
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

static __always_inline __u32 exit_user(__u64 id, long result)
{
	return SCRATCH_EXIT | (traits_of(id) & TRAIT_EXEC && !result ? AFTER_EXEC : 0);
}

static __noinline void report_return(void *context, const struct cpu_state *cpu, long result,
				     __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 user = exit_user(cpu->timer.call, result);
	struct slow_event *event = describe_slow_call(task, &cpu->timer, now, user);

	if (!event)
		return;
	event->outcome = SLOW_RETURNED;
	event->result = result;
	event->row_id = row_id_of(cpu->call.record);
	if (!(user & AFTER_EXEC))
		take_program_stack(context, task, &event->program);
	send_slow_call(task, event, user);
}

/* Every call of the target runs this. */
static __always_inline void slow_timer_returned(void *context, struct cpu_state *cpu, long result)
{
	struct slow_timer *timer = &cpu->timer;

	if (!wants_slow_calls() || !timer->began_ns)
		return;

	__u64 now = bpf_ktime_get_ns(), ns = now - timer->began_ns;

	if (unlikely(ns >= slow.least_ns && (slow.by_total || ns > present_top_n()->threshold_ns)))
		report_return(context, cpu, result, now);
	timer->began_ns = 0;
}

static __always_inline void slow_timer_died(struct cpu_state *cpu, struct task_struct *task,
					    __u64 now)
{
	struct slow_event *event =
		wants_slow_calls() && cpu->timer.began_ns
			? describe_slow_call(task, &cpu->timer, now, SCRATCH_SWITCH)
			: NULL;

	if (!event)
		return;
	event->outcome = SLOW_EXITED;
	if (bpf_ringbuf_output(&slow_calls, event, sizeof(*event), BPF_RB_NO_WAKEUP))
		atomic_add(present_top_n()->lost, 1);
}

/* Writes the calls that are still in progress. */
SEC("iter/task")
int collect_slow_calls(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;

	if (!thread || outside_cgroup(task))
		return 0;

	__u64 identity = address_of(task), now = bpf_ktime_get_ns();
	struct slow_timer *running = bpf_map_lookup_elem(&running_timers, &identity);
	bool waits = thread->off_since_ns, sleeps = waits && !thread->runnable_ns;
	struct slow_timer timer = waits || !running ? thread->timer : *running;

	if (!timer.began_ns || !(waits || running) || task->exit_state)
		return 0;
	if (waits)
		slow_timer_waited(&timer, &thread->call, thread->runnable_ns, 0, now);

	struct slow_event *event = describe_slow_call(task, &timer, now, SCRATCH_ITERATOR);

	if (!event)
		return 0;

	__u64 ns = now - thread->call.left_cpu_ns;
	struct sleep_event *sleep = sleeps && ns > event->timer.described_ns
					    ? describe_sleep(task, &thread->call, ns, true)
					    : NULL;

	if (sleep && !bpf_probe_read_kernel(&event->sleep, sizeof(*sleep), sleep))
		event->timer.described_ns = ns;
	event->outcome = SLOW_UNFINISHED;
	event->name_address = name_argument(saved_regs(task), timer.call);
	user_registers(saved_regs(task), event->registers);
	event->stack_address = PT_REGS_SP(saved_regs(task));
	event->program.frames[0] = PT_REGS_IP(saved_regs(task));
	event->program.depth = 1;
	bpf_seq_write(context->meta->seq, event, sizeof(*event));
	return 0;
}
