/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The call windows of --light: short times for which the core's programs are on sys_enter, sys_exit
 * and sched_switch. Calls are counted only inside them. Between windows those programs are
 * detached, and each CPU's state stands still.
 *
 * To scale the counts up, user space needs to know how the time inside windows compares with the
 * whole. That differs between threads, so threads are put into strata, and each row notes which
 * strata its calls came from. The hooks here do nothing without --light.
 */
#pragma once

#include "bpf/light/accounts.h"

struct call_windows call_windows;

/* Each shared record has an entry here with the same index. */
MAP(row_strata, ARRAY, __u32, struct row_strata, 0, BPF_F_MMAPABLE);

static __always_inline bool light_calls_are_seen(void)
{
	return !has_windows || call_windows.number & WINDOW_OPEN;
}

static __always_inline bool light_calls_are_followed(void)
{
	return !has_windows;
}

static __always_inline struct stratum *running_stratum(struct cpu_state *cpu)
{
	return &cpu->light.strata[cpu->call.light.stratum % STRATA];
}

/* Adds the reads and writes that the running target has made since they were last added. */
static __always_inline void add_file_calls(struct cpu_state *cpu, struct task_struct *task)
{
	struct stratum *stratum = running_stratum(cpu);

	for (int writes = 0; writes < 2; writes++) {
		__u64 added = file_calls_of(task, writes) - cpu->light.file_calls[writes];

		cpu->light.file_calls[writes] += added;
		stratum->file_calls[writes] += added;
	}
}

/* Whether a CPU's state dates from an earlier window. Nothing kept it up to date since then. */
static __always_inline bool light_cpu_is_outdated(const struct cpu_state *cpu)
{
	return has_windows && cpu->light.window != call_windows.number;
}

/*
 * A CPU whose state is from an earlier window has no target that it could release. Its thread is
 * taken to have run since the window opened.
 */
static __always_inline __u64 light_cpu_refreshing(struct cpu_state *cpu)
{
	if (!light_cpu_is_outdated(cpu))
		return 0;
	cpu->light.window = call_windows.number;
	cpu->traced = false;
	cpu->displaced = 0;
	return call_windows.opened_ns;
}

static __always_inline void light_cpu_switched(struct cpu_state *cpu)
{
	if (has_windows)
		cpu->light.switches++;
}

static __always_inline void light_any_call_entered(struct cpu_state *cpu)
{
	if (!has_windows)
		return;
	cpu->light.calls++;
	if (cpu->traced)
		running_stratum(cpu)->calls++;
}

static __always_inline void light_call_timed(const struct call *call, __u32 row_id, __u32 weight)
{
	struct row_strata *strata = has_windows ? bpf_map_lookup_elem(&row_strata, &row_id) : NULL;

	if (strata)
		atomic_add(strata->calls[call->light.stratum % STRATA], weight);
}

/* Also after the kernel has skipped calls, since its counts of reads and writes hold those too. */
static __always_inline void light_add_file_calls(struct cpu_state *cpu)
{
	if (has_windows)
		add_file_calls(cpu, bpf_get_current_task_btf());
}

static __always_inline void light_thread_marked(struct task_struct *task,
						const struct thread *thread)
{
	if (has_windows && thread)
		open_account(task, thread->call.group);
}

/*
 * Between windows no CPU holds the thread's call, so its storage and its account get the new group.
 */
static __always_inline void light_thread_execed(struct task_struct *task)
{
	struct thread *thread = has_windows ? thread_of(task) : NULL;
	struct thread_account *account = thread ? account_of(task) : NULL;

	if (!thread || !account)
		return;
	account->call.group = thread->call.group = hook_task_group(task);
	call_ran_exec(&thread->call);
}

/*
 * What is known of a thread's call holds only within one window, since calls began and ended unseen
 * in between.
 */
static __always_inline void light_thread_loading(struct cpu_state *cpu, struct task_struct *task,
						 struct thread *thread)
{
	struct call *call = &thread->call;

	if (!has_windows)
		return;
	if (call->light.window != call_windows.number) {
		struct thread_account *account = account_of(task);

		call->light.window = call_windows.number;
		call->light.stratum = account ? stratum_of(account) : 0;
		thread->off_since_ns = call->left_cpu_ns = 0;
		call_forgotten(call);
	}
	cpu->light.strata[call->light.stratum % STRATA].switches++;
	cpu->light.file_calls[0] = file_calls_of(task, false);
	cpu->light.file_calls[1] = file_calls_of(task, true);
}

static __always_inline void light_thread_leaving(struct cpu_state *cpu, struct task_struct *task)
{
	if (has_windows && task->__state)
		running_stratum(cpu)->sleeps++;
}

static __always_inline void light_thread_ran(struct cpu_state *cpu, __u64 on_cpu_ns)
{
	if (has_windows)
		running_stratum(cpu)->on_cpu_ns += on_cpu_ns;
}

static __always_inline void light_sample_taken(struct sample_event *event, bool calls_are_seen)
{
	if (has_windows && calls_are_seen)
		event->flags |= STACK_IN_WINDOW;
}

/*
 * A thread that only computes passes no tracepoint. So after a window, the loader runs this on each
 * CPU that no program ran on. It returns 1 + the stratum of the target that is running there, or 0.
 */
SEC("?raw_tp")
int find_running_stratum(void *context)
{
	struct thread_account *account = account_of(bpf_get_current_task_btf());

	return account && account->accounted_ns ? 1 + stratum_of(account) : 0;
}
