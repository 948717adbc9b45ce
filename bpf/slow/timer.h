/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Watching every call from its start, so that a slow one is known when it ends. The other headers
 * report to the watch_*() hooks, which do nothing unless slow calls were asked for.
 */
#pragma once

#include "bpf/groups/groups.h"

const volatile bool lists_slow_calls;

struct slow_rules slow;

/* What will be gone when a thread's call ends. Like the next, its key is the kernel's thread id. */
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
	return slow.side ? &slow.top_n[1] : &slow.top_n[0];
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
	struct subject subject = { 0 };

	find_subject(task, id, SLOW_KEYS, user, &subject);
	read_subject(&subject, user);
	describe_subject(&subject, SLOW_KEYS, user, padded);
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

static __always_inline void slow_timer_entered(struct cpu_state *cpu, __u64 id)
{
	if (!wants_slow_calls())
		return;

	__u16 known = traits_of(id);

	if (known & TRAIT_HIDDEN || (cpu->call.state == STATE_HELD && !(known & TRAIT_EXEC))) {
		cpu->timer.began_ns = 0;
		return;
	}
	if (unlikely(known & TRAIT_VANISHES))
		save_subject(id);
	slow_timer_begin(&cpu->timer, id, bpf_ktime_get_ns());
}

/* A thread is met in the call `id`, or in none if that is 0, and its start may have gone unseen. */
static __always_inline void slow_timer_found(struct slow_timer *timer, __u64 id, __u64 now)
{
	if (wants_slow_calls() && (!timer->began_ns || timer->call != id))
		slow_timer_begin(timer, id, id && !(traits_of(id) & TRAIT_HIDDEN) ? now : 0);
}

static __always_inline void slow_timer_delayed(struct slow_timer *timer, __u64 ours_ns)
{
	if (wants_slow_calls())
		timer->ours_ns += ours_ns;
}

/* The call's present wait has lasted until `now`. `runnable_ns` is 0 if it is all sleep. */
static __always_inline void slow_timer_waited(struct slow_timer *timer, const struct call *call,
					      __u64 runnable_ns, __u64 throttled_ns, __u64 now)
{
	struct span wait = { call->left_cpu_ns, runnable_ns ?: now, now };

	if (!wants_slow_calls() || !wait.left_ns || wait.runnable_ns < wait.left_ns ||
	    wait.runnable_ns > now)
		return;

	__u64 runq_ns = now - wait.runnable_ns;

	timer->wait_ns += now - wait.left_ns;
	timer->runq_ns += runq_ns;
	timer->throttled_ns += throttled_ns < runq_ns ? throttled_ns : runq_ns;
	timer->flagged_ns += call->wait_flags ? wait.runnable_ns - wait.left_ns : 0;
	if (now - wait.left_ns > timer->longest.end_ns - timer->longest.left_ns)
		timer->longest = wait;
}

/* Whether the call's sleeps without a flag are surely for events. */
static __always_inline bool idles(struct task_struct *task, __u64 id)
{
	__u16 known = traits_of(id);

	if (!(known & TRAIT_IDLES) || !(known & TRAIT_DESCRIPTOR))
		return known & TRAIT_IDLES;

	struct file *file = file_at(task, call_argument(saved_regs(task), id, 0));

	return (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFREG;
}

/* A sleep of `ns` ends. It is worth a description if it is the longest of a call that may be slow.
 */
static __always_inline bool slow_timer_wants_sleep(const struct thread *thread,
						   struct task_struct *task, __u64 ns, __u64 now)
{
	const struct slow_timer *timer = &thread->timer;
	__u64 far_ns = 4 * (now - timer->began_ns);

	return wants_slow_calls() && timer->began_ns && ns > timer->described_ns &&
	       far_ns >= slow.least_ns && far_ns >= present_top_n()->threshold_ns &&
	       (slow.by_total || thread->call.wait_flags || !idles(task, timer->call));
}

static __always_inline void slow_timer_keep_sleep(struct thread *thread, struct task_struct *task,
						  const struct sleep_event *event)
{
	__u32 key = task->pid;

	if (!bpf_map_update_elem(&long_sleeps, &key, event, BPF_ANY))
		thread->timer.described_ns = event->ns;
}
