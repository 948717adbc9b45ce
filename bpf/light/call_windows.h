/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Under --light, calls are counted only in windows. To scale the counts up by CPU time, threads are
 * assigned out to strata, and each row notes the strata that its calls came from.
 *
 * The programs on calls and switches report events to the windows_*() hooks, which do nothing
 * without --light. Between windows they are detached, and each CPU's state stands still.
 */
#pragma once

#include "bpf/light/accounts.h"

/* Whether sys_enter and sys_exit are being watched, which they always are without --light. */
static __always_inline bool calls_are_seen(void)
{
	return !has_windows || control.window & WINDOW_OPEN;
}

/* Whether every call that is seen to begin is also seen to end. */
static __always_inline bool calls_are_followed(void)
{
	return !has_windows;
}

static __always_inline struct stratum *running_stratum(struct cpu_state *cpu)
{
	return &cpu->strata[cpu->call.stratum % STRATA];
}

/* Adds the reads and writes that the running target has made since they were last added. */
static __always_inline void add_file_calls(struct cpu_state *cpu, struct task_struct *task)
{
	struct stratum *stratum = running_stratum(cpu);

	for (int writes = 0; writes < 2; writes++) {
		__u64 added = file_calls_of(task, writes) - cpu->file_calls[writes];

		cpu->file_calls[writes] += added;
		stratum->file_calls[writes] += added;
	}
}

/* Whether a CPU's state dates from an earlier window. Nothing kept it up to date since then. */
static __always_inline bool is_outdated(const struct cpu_state *cpu)
{
	return has_windows && cpu->window != control.window;
}

/* A CPU is about to look at its thread. Returns when that began to run, or 0 if that is now. */
static __always_inline __u64 windows_cpu_refreshing(struct cpu_state *cpu)
{
	if (!is_outdated(cpu))
		return 0;
	cpu->window = control.window;
	cpu->traced = false;
	cpu->displaced = 0;
	return control.window_opened_ns;
}

static __always_inline void windows_cpu_switched(struct cpu_state *cpu)
{
	if (has_windows)
		cpu->turns++;
}

/* Any thread has entered a call, whether it is a target or not. */
static __always_inline void windows_call_entered(struct cpu_state *cpu)
{
	if (!has_windows)
		return;
	cpu->calls++;
	if (cpu->traced)
		running_stratum(cpu)->calls++;
}

/* A target's call will be timed, and stands for `weight` calls of the row at `row_id`. */
static __always_inline void windows_call_timed(const struct call *call, __u32 row_id, __u32 weight)
{
	struct row_strata *strata = has_windows ? bpf_map_lookup_elem(&row_strata, &row_id) : NULL;

	if (strata)
		atomic_add(strata->calls[call->stratum % STRATA], weight);
}

static __always_inline void windows_call_returned(struct cpu_state *cpu)
{
	if (has_windows)
		add_file_calls(cpu, bpf_get_current_task_btf());
}

/* The kernel's counts of reads and writes hold the skipped calls too. */
static __always_inline void windows_calls_skipped(struct cpu_state *cpu)
{
	windows_call_returned(cpu);
}

/* A thread has been marked as a target. */
static __always_inline void windows_thread_marked(struct task_struct *task,
						  const struct thread *thread)
{
	if (has_windows && thread)
		open_account(task, thread->call.group);
}

/* A task has called execve. No CPU holds its call between windows, so this tells its storage. */
static __always_inline void windows_thread_execed(struct task_struct *task)
{
	struct thread *thread = has_windows ? thread_of(task) : NULL;
	struct thread_account *account = thread ? account_of(task) : NULL;

	if (!thread || !account)
		return;
	account->call.group = thread->call.group = task_group(task);
	call_ran_exec(&thread->call);
}

/* A target's call is about to be loaded. What is known of it holds only within one window. */
static __always_inline void windows_thread_loading(struct cpu_state *cpu, struct task_struct *task,
						   struct thread *thread)
{
	struct call *call = &thread->call;

	if (!has_windows)
		return;
	if (call->window != control.window) {
		struct thread_account *account = account_of(task);

		call->window = control.window;
		call->stratum = account ? stratum_of(account) : 0;
		thread->off_since_ns = call->left_cpu_ns = 0;
		call_forgotten(call);
	}
	cpu->strata[call->stratum % STRATA].switches++;
	cpu->file_calls[0] = file_calls_of(task, false);
	cpu->file_calls[1] = file_calls_of(task, true);
}

static __always_inline void windows_thread_leaving(struct cpu_state *cpu, struct task_struct *task)
{
	if (has_windows && task->__state)
		running_stratum(cpu)->sleeps++;
}

static __always_inline void windows_thread_ran(struct cpu_state *cpu, __u64 on_cpu_ns)
{
	if (has_windows)
		running_stratum(cpu)->on_cpu_ns += on_cpu_ns;
}

/* Between windows a sample finds its thread's call in the storage. NULL for a bystander. */
static __always_inline struct call *windows_stored_call(struct task_struct *task)
{
	struct thread *thread = member(task);

	return thread ? &thread->call : NULL;
}

static __always_inline __u16 windows_sample_flags(bool seen)
{
	return has_windows && seen ? STACK_IN_WINDOW : 0;
}

/*
 * After a window, the loader runs this on each CPU that no program ran on in it. Returns 1 more
 * than the stratum of the target that has been running there all along, or 0.
 */
SEC("raw_tp")
int find_running_stratum(void *context)
{
	struct thread_account *account = account_of(bpf_get_current_task_btf());

	return account && account->accounted_ns ? 1 + stratum_of(account) : 0;
}
