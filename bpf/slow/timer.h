/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Timing every call from its start, so that a slow one is known when it ends. The core times only
 * some calls, and leaves their waits out. The hooks here do nothing unless --slowest or
 * --slower-than was given.
 */
#pragma once

#include "bpf/groups/groups.h"
#include "bpf/slow/shared.h"

const volatile bool lists_slow_calls;

struct slow_rules slow_rules;

/*
 * The label of a call whose descriptor or thread will be gone when it ends, as with close() and
 * exit(). It is saved at sys_enter. Like the next map, its key is the kernel's thread id.
 */
MAP(saved_subjects, LRU_HASH, __u32, struct label, 0, 0);

/* The longest sleep of a thread's call, with its stack and its waker. */
MAP(long_sleeps, LRU_HASH, __u32, struct sleep_event, 0, 0);

#define SLOW_KEYS (KEY(BY_PATH) | KEY(BY_PEER))

static __always_inline bool wants_slow_calls(void)
{
	return lists_slow_calls && !LEAN;
}

static __always_inline struct top_n *present_top_n(void)
{
	return slow_rules.side ? &slow_rules.top_n[1] : &slow_rules.top_n[0];
}

static __always_inline void slow_timer_begin(struct slow_timer *timer, __u64 id, __u64 now)
{
	if (wants_slow_calls())
		*timer = (struct slow_timer){ .began_ns = now, .call = id };
}

/* Fills a blank label with the thread and with what its call is about. */
static __always_inline void describe_call(struct task_struct *task, __u64 id, __u32 user,
					  struct padded_label *padded)
{
	struct subject *subject = find_subject(task, id, SLOW_KEYS, user);

	if (subject) {
		read_subject(subject, user);
		describe_subject(subject, SLOW_KEYS, user, padded);
	}
	describe_task(task, &padded->label);
}

static __noinline void save_subject(__u64 id)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct padded_label *padded = blank_label(SCRATCH_ENTER);
	__u32 key = task->pid;

	if (!padded)
		return;
	describe_call(task, id, SCRATCH_ENTER, padded);
	bpf_map_update_elem(&saved_subjects, &key, &padded->label, BPF_ANY);
}

static __always_inline void slow_call_entered(struct cpu_state *cpu, __u64 id)
{
	if (!wants_slow_calls())
		return;

	__u16 known = traits_of(id);

	if (known & TRAIT_HIDDEN || (cpu->call.state == STATE_HELD && !(known & TRAIT_EXEC))) {
		cpu->slow.began_ns = 0;
		return;
	}
	if (unlikely(known & TRAIT_VANISHES))
		save_subject(id);
	slow_timer_begin(&cpu->slow, id, bpf_ktime_get_ns());
}

/*
 * A thread is met in the call `id`, or in none if that is 0. If its start was not seen, the call is
 * timed from `now`.
 */
static __always_inline void slow_timer_found(struct slow_timer *timer, __u64 id, __u64 now)
{
	if (wants_slow_calls() && (!timer->began_ns || timer->call != id))
		slow_timer_begin(timer, id, id && !(traits_of(id) & TRAIT_HIDDEN) ? now : 0);
}

static __always_inline void slow_add_delay(struct slow_timer *timer, __u64 ours_ns)
{
	if (wants_slow_calls())
		timer->ours_ns += ours_ns;
}

/*
 * Adds the call's present wait, which has lasted until `now`. `runnable_ns` is when its sleep
 * ended, or 0 if it has not.
 */
static __always_inline void slow_add_wait(struct slow_timer *timer, const struct call *call,
					  __u64 runnable_ns, __u64 throttled_ns, __u64 now)
{
	struct span wait = { call->left_cpu_ns, runnable_ns ?: now, now };

	if (!wants_slow_calls() || !wait.left_ns || wait.runnable_ns < wait.left_ns ||
	    wait.runnable_ns > now)
		return;

	__u64 runq_ns = now - wait.runnable_ns;
	__u64 excused_ns = timer->excused_ns < runq_ns ? timer->excused_ns : runq_ns;

	runq_ns -= excused_ns;
	wait.end_ns -= excused_ns;
	timer->excused_ns = 0;
	timer->ours_ns += excused_ns;
	timer->wait_ns += wait.end_ns - wait.left_ns;
	timer->runq_ns += runq_ns;
	timer->throttled_ns += throttled_ns < runq_ns ? throttled_ns : runq_ns;
	timer->flagged_ns += call->wait_flags & STACK_STALLS ? wait.runnable_ns - wait.left_ns : 0;
	if (wait.end_ns - wait.left_ns > timer->longest.end_ns - timer->longest.left_ns)
		timer->longest = wait;
}

/*
 * Whether this call's sleeps are surely for events, unless `wait_flags` shows a stall. A read of a
 * regular file, say, may sleep interruptibly for a network file system.
 */
static __always_inline bool idles(struct task_struct *task, __u64 id)
{
	__u16 known = traits_of(id);

	if (!(known & TRAIT_IDLES) || !(known & TRAIT_DESCRIPTOR))
		return known & TRAIT_IDLES;

	struct file *file = file_at(task, call_argument(saved_regs(task), id, 0));

	return (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFREG;
}

/*
 * A sleep of `ns` ends. Unwinding is dear, so it is described only if it is the call's longest so
 * far, if it can count towards the call's score, and if the call has already lasted a quarter of
 * what it takes to be listed.
 */
static __always_inline bool slow_wants_sleep(const struct thread *thread, struct task_struct *task,
					     __u64 ns, __u64 now)
{
	const struct slow_timer *timer = &thread->slow;
	__u64 far_ns = 4 * (now - timer->began_ns);

	return wants_slow_calls() && timer->began_ns && ns > timer->described_ns &&
	       far_ns >= slow_rules.least_ns && far_ns >= present_top_n()->threshold_ns &&
	       (slow_rules.by_total || thread->call.wait_flags & STACK_STALLS ||
		!idles(task, timer->call));
}

static __always_inline void slow_keep_sleep(struct thread *thread, struct task_struct *task,
					    const struct sleep_event *event)
{
	__u32 key = task->pid;

	if (!bpf_map_update_elem(&long_sleeps, &key, event, BPF_ANY))
		thread->slow.described_ns = event->ns;
}

static __always_inline void slow_thread_marked(struct task_struct *task, struct thread *thread)
{
	if (wants_slow_calls() && thread && thread->call.state == STATE_FRESH)
		slow_timer_found(&thread->slow, pending_call(task), control.start_ns);
}

static __always_inline void slow_calls_skipped(struct cpu_state *cpu, struct task_struct *task)
{
	if (!wants_slow_calls())
		return;
	cpu->slow.began_ns = 0;
	slow_timer_found(&cpu->slow, pending_call(task), bpf_ktime_get_ns());
}

/* No event marks the start of a page fault, so each of its sleeps is timed as if it were a call. */
static __always_inline void slow_thread_stored(const struct cpu_state *cpu,
					       struct task_struct *task, struct thread *thread)
{
	const struct call *call = &thread->call;

	if (!wants_slow_calls())
		return;
	thread->slow = cpu->slow;
	if (!call->left_cpu_ns || call->wait_row_id != ROW_OUTSIDE ||
	    !(call->wait_flags & STACK_UNINTERRUPTIBLE))
		return;

	__u64 file = hook_fault_file(task);

	slow_timer_begin(&thread->slow, CALL_FAULT, file ? call->left_cpu_ns : 0);
	thread->slow.file = file;
}

static __always_inline void slow_thread_follows(struct thread *thread, struct task_struct *prev)
{
	if (wants_slow_calls() && prev->tgid == status.loader_tgid)
		thread->slow.excused_ns =
			prev->se.sum_exec_runtime - prev->se.prev_sum_exec_runtime;
}

/* Reservoir sampling. */
static __always_inline void slow_sample_taken(struct cpu_state *cpu,
					      const struct sample_event *event)
{
	if (!wants_slow_calls() || (event->flags & (STACK_IN_CALL | STACK_HIDDEN)) != STACK_IN_CALL)
		return;

	__u64 index = cpu->slow.samples++;

	if (index >= SLOW_SAMPLES)
		index = bpf_get_prandom_u32() % (index + 1);
	barrier_var(index);
	if (index < SLOW_SAMPLES)
		cpu->slow.sampled_at[index] = event->frames[0];
}

/* The copy in the thread's storage no longer holds: it is on a CPU, or has left the target. */
static __always_inline void slow_forget_stored(struct thread *thread)
{
	if (wants_slow_calls())
		thread->slow.began_ns = 0;
}

static __always_inline void slow_thread_loading(struct cpu_state *cpu, struct thread *thread)
{
	if (wants_slow_calls())
		cpu->slow = thread->slow;
	slow_forget_stored(thread);
}

static __always_inline void slow_call_returning(struct cpu_state *cpu)
{
	if (wants_slow_calls() && cpu->call.state == STATE_TIMED)
		slow_add_delay(&cpu->slow, hook_removed_ns(&cpu->call));
}
