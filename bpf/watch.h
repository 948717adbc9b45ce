/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Watching every call from its start, so that a slow one is known when it ends. The other headers
 * report to the watch_*() hooks, which do nothing unless slow calls were asked for.
 */
#pragma once

#include "bpf/groups.h"

const volatile bool lists_slow_calls;

struct slow_rules slow;

/* What will be gone when a thread's call ends. Like the next, its key is the kernel's thread id. */
MAP(vanishing, LRU_HASH, __u32, struct label, 0, 0);

/* The longest sleep of a thread's call, with its stack and its waker. */
MAP(long_sleeps, LRU_HASH, __u32, struct sleep_event, 0, 0);

#define SLOW_KEYS (KEY(BY_PATH) | KEY(BY_PEER))

static __always_inline bool watches_calls(void)
{
	return lists_slow_calls && !LEAN;
}

static __always_inline struct board *present_board(void)
{
	return slow.board ? &slow.boards[1] : &slow.boards[0];
}

static __always_inline void watch_begin(struct watch *watch, __u64 id, __u64 now)
{
	if (watches_calls())
		*watch = (struct watch){ .began_ns = now, .call = id };
}

/* Fills a blank label with the thread and with what its call is about. */
static __always_inline void describe_call(struct task_struct *task, __u64 id, __u32 user,
					  struct roomy_label *roomy)
{
	struct subject subject = { 0 };

	find_subject(task, id, SLOW_KEYS, user, &subject);
	read_subject(&subject, user);
	describe_subject(&subject, SLOW_KEYS, user, roomy);
	describe_task(task, &roomy->label);
}

static __noinline void keep_vanishing(__u64 id)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct roomy_label *roomy = blank_label(SCRATCH_ENTER);
	__u32 key = task->pid;

	if (!roomy)
		return;
	describe_call(task, id, SCRATCH_ENTER, roomy);
	bpf_map_update_elem(&vanishing, &key, &roomy->label, BPF_ANY);
}

static __always_inline void watch_entered(struct cpu_state *cpu, __u64 id)
{
	if (!watches_calls())
		return;

	__u16 known = traits_of(id);

	if (known & TRAIT_HIDDEN || (cpu->call.state == STATE_HELD && !(known & TRAIT_EXEC))) {
		cpu->watch.began_ns = 0;
		return;
	}
	if (unlikely(known & TRAIT_VANISHES))
		keep_vanishing(id);
	watch_begin(&cpu->watch, id, bpf_ktime_get_ns());
}

/* A thread is met in the call `id`, or in none if that is 0, and its start may have gone unseen. */
static __always_inline void watch_found(struct watch *watch, __u64 id, __u64 now)
{
	if (watches_calls() && (!watch->began_ns || watch->call != id))
		watch_begin(watch, id, id && !(traits_of(id) & TRAIT_HIDDEN) ? now : 0);
}

static __always_inline void watch_delayed(struct watch *watch, __u64 ours_ns)
{
	if (watches_calls())
		watch->ours_ns += ours_ns;
}

/* The call's present wait has lasted until `now`. `runnable_ns` is 0 if it is all sleep. */
static __always_inline void watch_waited(struct watch *watch, const struct call *call,
					 __u64 runnable_ns, __u64 throttled_ns, __u64 now)
{
	struct span wait = { call->left_cpu_ns, runnable_ns ?: now, now };

	if (!watches_calls() || !wait.left_ns || wait.runnable_ns < wait.left_ns ||
	    wait.runnable_ns > now)
		return;

	__u64 runq_ns = now - wait.runnable_ns;

	watch->wait_ns += now - wait.left_ns;
	watch->runq_ns += runq_ns;
	watch->throttled_ns += throttled_ns < runq_ns ? throttled_ns : runq_ns;
	watch->stalled_ns += call->wait_flags ? wait.runnable_ns - wait.left_ns : 0;
	if (now - wait.left_ns > watch->longest.end_ns - watch->longest.left_ns)
		watch->longest = wait;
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
static __always_inline bool watch_wants_sleep(const struct thread *thread, struct task_struct *task,
					      __u64 ns, __u64 now)
{
	const struct watch *watch = &thread->watch;
	__u64 far_ns = 4 * (now - watch->began_ns);

	return watches_calls() && watch->began_ns && ns > watch->described_ns &&
	       far_ns >= slow.least_ns && far_ns >= present_board()->floor_ns &&
	       (slow.by_total || thread->call.wait_flags || !idles(task, watch->call));
}

static __always_inline void watch_keep_sleep(struct thread *thread, struct task_struct *task,
					     const struct sleep_event *event)
{
	__u32 key = task->pid;

	if (!bpf_map_update_elem(&long_sleeps, &key, event, BPF_ANY))
		thread->watch.described_ns = event->ns;
}
