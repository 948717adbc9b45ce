/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Sending the slow calls, through a top-N filter.
 *
 * A call's score is its CPU time plus its stalls, or under --slower-than its whole time. Only user
 * space can tell whether a sleep was a stall, so here a score is known only within bounds. A call
 * is sent if its upper bound beats the threshold. The threshold is raised only by lower bounds, so
 * that no call that belongs in the list is dropped.
 */
#pragma once

#include "bpf/core/sleeps.h"
#include "bpf/core/user_stack.h"
#include "bpf/slow/timer.h"

MAP(slow_scratch, PERCPU_ARRAY, __u32, struct slow_event, 0, 0);

/*
 * For the iterator: the timers of the threads that are on a CPU, by the address of each task. The
 * loader copies them here.
 */
MAP(running_timers, HASH, __u64, struct slow_timer, 0, 0);
ACCESSOR(running_timers)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} slow_calls SEC(".maps");

/*
 * Counts a call whose score is at least `ns`. The threshold becomes the start of the highest bucket
 * that N calls have reached.
 */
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
		if (reached < slow_rules.most)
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

/*
 * A call's time without ours. Our share is an estimate, and must not take a brief call to nothing,
 * or below its wait.
 */
static __always_inline __u64 slow_total_ns(const struct slow_timer *timer, __u64 now)
{
	__s64 ns = now - timer->began_ns - timer->ours_ns;

	return ns > (__s64)timer->wait_ns ? (__u64)ns : timer->wait_ns + 1;
}

/*
 * Whether to send a call. `idle_ns` is the part of its wait that was surely for an event, so its
 * score is at most the rest. A call that was idle for over half of its time is never listed. A call
 * in progress does not raise the threshold, since it will be judged again when it ends.
 */
__noinline int may_be_listed(const struct slow_timer *timer, __u64 now, __u64 idle_ns,
			     int has_ended)
{
	if (!timer)
		return false;

	struct top_n *top = present_top_n();
	__u64 total_ns = slow_total_ns(timer, now);
	__u64 sleep_ns = slow_rules.by_total ? 0 : timer->wait_ns - timer->runq_ns;
	__u64 most_score_ns = total_ns - (slow_rules.by_total ? 0 : idle_ns);

	if (total_ns < slow_rules.least_ns || 2 * most_score_ns < total_ns)
		return false;
	if (!has_ended)
		return most_score_ns > top->threshold_ns;
	if (most_score_ns <= top->threshold_ns) {
		atomic_add(top->passed_over, 1);
		return false;
	}
	/* The last quarter of the ring is kept for calls that beat the threshold by a quarter. */
	if (ring_quarters_used() >= 3 && 4 * most_score_ns < 5 * top->threshold_ns) {
		atomic_add(top->lost, 1);
		return false;
	}
	if (2 * sleep_ns <= total_ns)
		raise_threshold(total_ns - sleep_ns);
	return true;
}

/* Returns NULL for a call that is not to be sent. The caller fills in the outcome and the stack. */
static __always_inline struct slow_event *describe_slow_call(struct task_struct *task,
							     const struct slow_timer *timer,
							     __u64 now, __u32 user,
							     bool may_have_subject)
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
	event->side = slow_rules.side;
	event->name_address = event->row_id = event->program.depth = event->program.ticket.serial =
		0;

	void *sleep = timer->described_ns ? bpf_map_lookup_elem(&long_sleeps, &key) : NULL;
	void *kept = traits_of(timer->call) & TRAIT_VANISHES
			     ? bpf_map_lookup_elem(&saved_subjects, &key)
			     : NULL;

	if (bpf_probe_read_kernel(&event->sleep, sizeof(event->sleep), sleep))
		event->timer.described_ns = 0;

	/* A read that fails leaves zeros. */
	bool was_kept = !bpf_probe_read_kernel(&event->subject.label, sizeof(struct label), kept);

	/* What ends at a switch is an exit or a fault, and no argument names its subject. */
	if (!was_kept && may_have_subject)
		describe_call(task, timer->call, user, &event->subject);
	else if (!was_kept)
		describe_task(task, &event->subject.label);
	if (timer->file > 1)
		describe_file(timer->file, &event->subject);
	return event;
}

static __always_inline void send_slow_call(struct slow_event *event, __u32 user)
{
	if (event->subject.label.form != FORM_LONG_NAME) {
		if (bpf_ringbuf_output(&slow_calls, event, sizeof(*event), BPF_RB_NO_WAKEUP))
			atomic_add(present_top_n()->lost, 1);
		return;
	}

	struct slow_record *record = bpf_ringbuf_reserve(&slow_calls, sizeof(*record), 0);

	if (!record) {
		atomic_add(present_top_n()->lost, 1);
		return;
	}
	bpf_probe_read_kernel(&record->event, sizeof(*event), event);
	bpf_probe_read_kernel(&record->long_name, sizeof(record->long_name), scratch_name(user));
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

static __noinline void report_return(void *context, const struct cpu_state *cpu, long result,
				     __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 user = exit_user(cpu->slow.call, result);
	struct slow_event *event = describe_slow_call(task, &cpu->slow, now, user, true);

	if (!event)
		return;
	event->outcome = SLOW_RETURNED;
	event->result = result;
	event->row_id = row_id_of(cpu->call.record);
	if (!(user & AFTER_EXEC))
		take_program_stack(context, task, &event->program);
	/* The parts are most of a stack's bytes, and are left out before a call would be lost. */
	if (event->program.depth && ring_quarters_used() < 2)
		event->program.ticket = send_stack_parts(task, RING_OF_SLOW_CALLS);
	send_slow_call(event, user);
}

/* Every call of the target runs this. */
static __always_inline void slow_call_returned(void *context, struct cpu_state *cpu, long result)
{
	struct slow_timer *timer = &cpu->slow;

	if (!wants_slow_calls() || !timer->began_ns)
		return;

	__u64 now = bpf_ktime_get_ns(), ns = now - timer->began_ns;

	if (unlikely(ns >= slow_rules.least_ns &&
		     (slow_rules.by_total || ns > present_top_n()->threshold_ns)))
		report_return(context, cpu, result, now);
	timer->began_ns = 0;
}

/* For a thread that is not running, whose stack cannot be taken. */
static __noinline void report_at_switch(struct cpu_state *cpu, struct task_struct *task, __u64 now)
{
	struct slow_event *event = describe_slow_call(task, &cpu->slow, now, SCRATCH_SWITCH, false);

	if (!event)
		return;
	event->outcome = SLOW_EXITED;
	if (cpu->slow.call == CALL_FAULT) {
		event->outcome = SLOW_RETURNED;
		event->result = 0;
		user_registers(saved_regs(task), event->program.registers);
		event->program.frames[0] = PT_REGS_IP(saved_regs(task));
		event->program.depth = 1;
	}
	if (bpf_ringbuf_output(&slow_calls, event, sizeof(*event), BPF_RB_NO_WAKEUP))
		atomic_add(present_top_n()->lost, 1);
}

static __always_inline void slow_thread_died(struct cpu_state *cpu, struct task_struct *task,
					     __u64 now)
{
	if (wants_slow_calls() && cpu->slow.began_ns)
		report_at_switch(cpu, task, now);
}

/* The thread is about to run again, so a fault's sleep is over. Only a switch can end one. */
static __always_inline void slow_thread_arrived(struct cpu_state *cpu, struct task_struct *task)
{
	if (!wants_slow_calls() || cpu->slow.call != CALL_FAULT || !cpu->slow.began_ns)
		return;
	report_at_switch(cpu, task, cpu->running_since_ns);
	cpu->slow.began_ns = 0;
}

/* Writes the calls that are still in progress. */
SEC("?iter/task")
int collect_slow_calls(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;

	if (!thread || outside_cgroup(task))
		return 0;

	__u64 identity = address_of(task), now = bpf_ktime_get_ns();
	struct slow_timer *running = bpf_map_lookup_elem(&running_timers, &identity);
	bool waits = thread->off_since_ns, sleeps = waits && !thread->runnable_ns;
	struct slow_event *event = bpf_map_lookup_elem(&slow_scratch, &(__u32){ SCRATCH_ITERATOR });

	if (!event)
		return 0;

	/*
	 * This copy is in the place that describe_slow_call() copies it to, and not on the stack.
	 */
	struct slow_timer *timer = &event->timer;

	bpf_probe_read_kernel(timer, sizeof(*timer), waits || !running ? &thread->slow : running);
	if (!timer->began_ns || !(waits || running) || task->exit_state)
		return 0;
	if (waits)
		slow_add_wait(timer, &thread->call, thread->runnable_ns, 0, now);
	if (!describe_slow_call(task, timer, now, SCRATCH_ITERATOR, true))
		return 0;

	__u64 ns = now - thread->call.left_cpu_ns;
	struct sleep_event *sleep = sleeps && ns > event->timer.described_ns
					    ? describe_sleep(task, &thread->call, ns, true)
					    : NULL;

	if (sleep && !bpf_probe_read_kernel(&event->sleep, sizeof(*sleep), sleep))
		event->timer.described_ns = ns;
	event->outcome = SLOW_UNFINISHED;
	event->name_address = name_argument(saved_regs(task), timer->call);
	user_registers(saved_regs(task), event->program.registers);
	event->thread_block = thread_block(task);
	event->program.frames[0] = PT_REGS_IP(saved_regs(task));
	event->program.depth = 1;
	bpf_seq_write(context->meta->seq, event, sizeof(*event));
	return 0;
}
