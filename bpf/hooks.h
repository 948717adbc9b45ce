/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Every call from the core, or from groups, to a feature. bpf/trace.bpf.c defines each hook, and so
 * is the only file that knows which features take part. With every feature off, a call has one row,
 * calls are always seen and followed, and the hooks that return nothing do nothing.
 *
 * Hooks are inline, and each feature is switched by a constant, so the verifier removes the code of
 * a feature that is off.
 */
#pragma once

#include "bpf/core/shared/events.h"

struct interrupted_regs;

#define HOOK static inline __attribute__((always_inline))

/* ---- Whether calls are seen ---- */

/* Whether sys_enter and sys_exit are being watched right now. */
HOOK bool hook_calls_are_seen(void);

/* Whether every call that is seen to begin is also seen to end. */
HOOK bool hook_calls_are_followed(void);

/* Whether calls and switches have gone unseen since this CPU last looked at its thread. */
HOOK bool hook_cpu_is_outdated(const struct cpu_state *cpu);

/* A CPU is about to look at its thread. Returns when that began to run, or 0 if that is now. */
HOOK __u64 hook_cpu_refreshing(struct cpu_state *cpu);

/* ---- Rows ---- */

/* The group that all of a task's calls belong to, unless a call has a finer one. */
HOOK __u64 hook_task_group(struct task_struct *task);

/* The group of the call `id`. `user` is an enum scratch_user, with its flags. */
HOOK __u64 hook_call_group(struct task_struct *task, const struct call *call, __u64 id, __u32 user);

/* The same for the call that the running task enters. It can be GROUP_UNREAD. */
HOOK __u64 hook_entered_group(struct call *call, __u64 id);

/* A row's shared record, which is made if need be. */
HOOK __u32 hook_row_record(struct task_struct *task, __u64 id, __u64 group, __u32 user);

/*
 * As hook_row_record(), for a call that is being entered. Returns 0 if it cannot be counted yet. It
 * then has a record, and one of the next three counts it.
 */
HOOK __u32 hook_entered_record(struct call *call, struct task_struct *task, __u64 id, __u64 group);
HOOK void hook_count_at_wait(struct call *call, struct task_struct *task, __u32 user);
HOOK void hook_count_at_sample(struct call *call, struct task_struct *task, __u64 now);
HOOK void hook_count_at_exit(struct call *call, long result, __u64 end_ns);

/* Rows were retired, so no cache on this CPU may lead to them. */
HOOK void hook_rows_retired(struct cpu_state *cpu);

/* ---- Calls ---- */

/* Any thread enters a call, whether it is a target or not. */
HOOK void hook_any_call_entered(struct cpu_state *cpu);

/* A target enters a call, which has not been counted yet. */
HOOK void hook_call_entered(struct cpu_state *cpu, __u64 id);

/* A target's call returns. The first comes before the core has ended it, and the second after. */
HOOK void hook_call_returning(struct cpu_state *cpu);
HOOK void hook_call_returned(void *context, struct cpu_state *cpu, long result);

/* The core reads the kernel's counts of skipped programs. */
HOOK void hook_count_skips(struct cpu_state *cpu, bool is_target);

/* The running target has begun or ended calls for which the kernel skipped our programs. */
HOOK void hook_calls_skipped(struct cpu_state *cpu, struct task_struct *task);

/* ---- Timed calls ---- */

/* A call will be timed, and stands for `weight` calls of its row. */
HOOK void hook_call_timed(const struct call *call, __u32 row_id, __u32 weight);

/* A call's clock is about to start. */
HOOK void hook_clock_reset(struct call *call);

/* What features have cost a call since then. Its clock leaves that out. */
HOOK __s64 hook_removed_ns(const struct call *call);

/* What this call's clock would show if the call did nothing. */
HOOK __s64 hook_stopwatch_cost_ns(const struct call *call);

/* A timed call has taken `cpu_ns`. Returns false if that time cannot be trusted. */
HOOK bool hook_timed_call_ended(struct record *record, const struct call *call, __s64 cpu_ns,
				__s64 stopwatch_cost_ns);

/* If it can, the call fits this pattern, or PATTERN_NONE. */
HOOK void hook_pattern_found(struct call *call, enum pattern pattern, __s64 cpu_ns);

/* A call that was timed, waited or failed has ended. This one has the stack to itself. */
HOOK void hook_unusual_call_ended(struct call *call, long result);

/* Tracing has delayed the call of the running target, or of one that waits, by `ns`. */
HOOK void hook_cpu_delayed(struct cpu_state *cpu, __u64 ns);
HOOK void hook_thread_delayed(struct thread *thread, __u64 ns);

/* ---- Threads ---- */

/* A task has become a target. `thread` is NULL if there was no memory for it. */
HOOK void hook_thread_marked(struct task_struct *task, struct thread *thread);

/* Any task has called execve. */
HOOK void hook_thread_execed(struct task_struct *task);

/* A target has moved out of the cgroup that is traced. */
HOOK void hook_thread_departed(struct thread *thread);

/* ---- Switches, in the order in which they come ---- */

/* Any switch, between targets or not. */
HOOK void hook_cpu_switched(struct cpu_state *cpu);

/* Also any switch. It comes after the hooks of the thread that leaves. */
HOOK void hook_slice_began(struct cpu_state *cpu, struct task_struct *prev, bool from_target,
			   struct task_struct *next, bool to_target);

/* A target leaves its CPU. */
HOOK void hook_thread_leaving(struct cpu_state *cpu, struct task_struct *task);

/* It does so for the last time. */
HOOK void hook_thread_died(struct cpu_state *cpu, struct task_struct *task, __u64 now);

/* It had the CPU for `ns`. */
HOOK void hook_thread_ran(struct cpu_state *cpu, __u64 ns);

/* Its call has been copied from the CPU to its storage. */
HOOK void hook_thread_stored(struct cpu_state *cpu, struct task_struct *task,
			     struct thread *thread);

/* Its wait begins, in a call or outside one. */
HOOK void hook_wait_began(void *context, struct task_struct *task, const struct call *call);

/* Whether a wait that only the loader caused must count, since its stack has been sent. */
HOOK bool hook_keeps_every_wait(void);

/* A sleep has been described, and may get more. `user` is an enum scratch_user. */
HOOK void hook_sleep_described(struct task_struct *task, struct sleep_event *event, __u32 user);

/* For a thread in no call: 0 if it is in no page fault, 1 if that has no file, or else the file. */
HOOK __u64 hook_fault_file(struct task_struct *task);

/* A sleep of `ns` ends with a waking. Returns more of enum stack_flag for it. */
HOOK __u32 hook_sleep_ending(const struct cpu_state *cpu, struct thread *thread, __u64 ns,
			     __u64 now);

/* Whether the next hook needs the stacks of the sleeper and of the waker. */
HOOK bool hook_needs_frames(void *context, const struct cpu_state *cpu, struct task_struct *task,
			    const struct thread *thread, __u64 now);

/*
 * It has ended at the thread's `runnable_ns`. `event` may be NULL. If it was `seen` to be woken,
 * the running task did that, or an interrupt did.
 */
HOOK void hook_sleep_ended(struct cpu_state *cpu, struct task_struct *task,
			   const struct thread *thread, const struct sleep_event *event, bool seen);

/*
 * A sleep of `ns` ends. Returns whether a feature wants its stack, which the next hook then gets.
 */
HOOK bool hook_wants_sleep(const struct thread *thread, struct task_struct *task, __u64 ns,
			   __u64 now);
HOOK void hook_keep_sleep(struct thread *thread, struct task_struct *task,
			  const struct sleep_event *event);

/* A target is about to get the CPU, which `prev` has had. */
HOOK void hook_thread_follows(struct thread *thread, struct task_struct *prev);

/* A target's call is about to be copied from its storage to the CPU that it has got. */
HOOK void hook_thread_loading(struct cpu_state *cpu, struct task_struct *task,
			      struct thread *thread);

/*
 * Its wait ends. The first comes before the clock is read, so its cost counts as wait. The thread
 * was runnable from `runnable_ns`, and throttled for at most `throttled_ns`.
 */
HOOK void hook_wait_ending(struct task_struct *task, const struct call *call, __u64 runnable_ns,
			   __u64 throttled_ns);
HOOK void hook_wait_ended(struct cpu_state *cpu, __u64 runnable_ns, __u64 throttled_ns, __u64 now);

/* For the last `ns` of a wait in this row, it lacked only a CPU. `thread` may be NULL. */
HOOK void hook_thread_queued(struct cpu_state *cpu, struct task_struct *task,
			     const struct thread *thread, __u32 row_id, __u64 ns, __u64 now);

/* The switch to it is complete. */
HOOK void hook_thread_arrived(struct cpu_state *cpu, struct task_struct *task);

/* ---- Samples ---- */

/* A sample has hit user code. The next hook follows. */
HOOK void hook_user_sampled(struct cpu_state *cpu, struct task_struct *task,
			    const struct interrupted_regs *regs, struct sample_event *event);

/* A sample of a target has been filled, and may get more flags. Then it has been sent. */
HOOK void hook_sample_taken(struct cpu_state *cpu, struct task_struct *task,
			    struct sample_event *event, bool calls_are_seen);
HOOK void hook_sample_sent(void *context, struct task_struct *task,
			   const struct sample_event *event);

/* ---- The program's side of a stack ---- */

/* Sends a record through one of enum stack_ring_id. Returns 0 if it could. */
HOOK long hook_send_stack_part(__u32 ring, void *record, __u64 size);

/* The running thread's stack has been sent, with a ticket of this serial. More parts may follow. */
HOOK void hook_stack_copied(__u32 ring, __u32 serial);
