/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The states of a thread's call. No other header writes `state`.
 *
 *   UNMARKED  The thread has storage, which another CPU is still filling. It is no target yet.
 *   HELD      The thread is a launched command before its execve, and nothing counts yet.
 *   FRESH     It may or may not be in a call: it was just marked, or it ran unseen.
 *   IGNORED   Nothing counts until its next call. A child that returns from clone is one case.
 *   OUTSIDE   It is in no call, so a sys_exit now is of a call that seccomp has stopped.
 *   COUNTED   It is in a call that was counted and is not timed. Most calls are.
 *   WAITED    It is in such a call, but has left its CPU, and the clock has run since then.
 *   TIMED     It is in a call whose clock has run since sys_enter.
 *   UNDERWAY  It is in a call that began before calls were seen.
 *
 * A thread starts as HELD, FRESH or IGNORED. sys_enter leads to COUNTED or TIMED, and sys_exit to
 * OUTSIDE. Leaving the CPU inside a call turns COUNTED into WAITED, and FRESH into UNDERWAY.
 */
#pragma once

#include "bpf/core/maps.h"

static __always_inline bool in_call(const struct call *call)
{
	return call->state >= STATE_COUNTED;
}

/* The task's own flag also shows an execve for which the kernel skipped our programs. */
static __always_inline bool is_held(const struct call *call, struct task_struct *task)
{
	return call->state == STATE_HELD && task->flags & PF_FORKNOEXEC;
}

static __always_inline bool clock_runs(enum call_state state)
{
	return state > STATE_COUNTED;
}

/*
 * A clock that stands still during waits, and during our own work. A sample that arrives while it
 * is being read may be before the reading or after it, so then it is read again.
 */
static __always_inline __u64 stamp_ns(const struct call *call)
{
	const volatile __u64 *skipped_ns = &call->skipped_ns;
	__u64 before_ns = *skipped_ns;
	__u64 now = bpf_ktime_get_ns();
	__u64 after_ns = *skipped_ns;

	if (unlikely(after_ns != before_ns))
		now = bpf_ktime_get_ns();
	return now - after_ns - hook_removed_ns(call);
}

/* What stamp_ns() would have given at `now`, for a program that nothing can interrupt. */
static __always_inline __u64 stamp_at_ns(const struct call *call, __u64 now)
{
	return now - call->skipped_ns - hook_removed_ns(call);
}

static __always_inline void reset_clock(struct call *call, __u64 weight)
{
	call->weight = weight;
	call->skipped_ns = 0;
	call->wait_ns = 0;
	hook_clock_reset(call);
}

/* Of a call that is UNMARKED. The exchange orders this after all that was written before. */
static __always_inline void call_marked(struct call *call, enum call_state first)
{
	__sync_val_compare_and_swap(&call->state, STATE_UNMARKED, first);
}

static __always_inline void call_counted(struct call *call)
{
	call->state = STATE_COUNTED;
}

/*
 * The call stands for `weight` calls. Probes act on TIMED, so that is written last. It is COUNTED
 * meanwhile, or a preemption just after the stamp would pass for CPU time.
 */
static __always_inline void call_timed(struct call *call, __u64 weight)
{
	call->state = STATE_COUNTED;
	barrier();
	reset_clock(call, weight);
	call->start_ns = stamp_ns(call);
	barrier();
	call->state = STATE_TIMED;
}

static __always_inline void call_waited(struct call *call, __u64 now)
{
	reset_clock(call, 0);
	call->start_ns = now;
	call->state = STATE_WAITED;
}

static __always_inline void call_found_underway(struct call *call, __u64 now)
{
	reset_clock(call, 0);
	call->start_ns = now;
	call->state = STATE_UNDERWAY;
}

/* The call has returned, or its thread has died. */
static __always_inline void call_ended(struct call *call)
{
	call->state = STATE_OUTSIDE;
}

static __always_inline void call_seen_in_user_code(struct call *call)
{
	if (call->state == STATE_FRESH)
		call->state = STATE_OUTSIDE;
}

/* While calls are not seen, no sys_enter shows the execve of a launched command, so it is still
 * HELD. */
static __always_inline void call_ran_exec(struct call *call)
{
	if (call->state == STATE_HELD)
		call->state = STATE_FRESH;
}

/* Calls may have begun or ended unseen. */
static __always_inline void call_forgotten(struct call *call)
{
	call->wait_ns = 0;
	if (call->state != STATE_HELD)
		call->state = STATE_FRESH;
}

/* The kernel has skipped a program, so the same holds, even of a command's execve. */
static __always_inline void call_skipped(struct call *call)
{
	call->wait_ns = 0;
	call->was_skipped = true;
	call->state = STATE_FRESH;
}

/* This copy of the call is no longer kept up to date, so nothing may be counted from it. */
static __always_inline void call_abandoned(struct call *call)
{
	call->state = STATE_IGNORED;
}
