/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The scheduler bills a thread that wakes an idle CPU from the waking on. So leaving the idle state
 * is CPU time, though it comes before the switch. In a virtual machine it can be most of a brief
 * sleeper's. It is found at the end of the thread's turn, as what the scheduler has billed beyond
 * our own clock, and it belongs to the call that slept.
 */
#pragma once

#include "bpf/core/records.h"

#define MOST_IDLE_EXIT_NS 100000 /* where wakings are not seen */

/* The thread has just been loaded, on a CPU that was idle. */
static __always_inline void begin_turn_after_idle(struct cpu_state *cpu, struct task_struct *task,
						  const struct thread *thread)
{
	struct idle_exit exit = { MOST_IDLE_EXIT_NS, task->se.sum_exec_runtime };

	if (hook_calls_are_followed()) {
		if (!in_call(&cpu->call) || !thread->runnable_ns ||
		    thread->runnable_ns > cpu->running_since_ns)
			return;
		exit.most_ns = cpu->running_since_ns - thread->runnable_ns;
		exit.record = cpu->call.record;
	}
	cpu->idle_exit = exit;
}

/* It is a function of its own, to keep its values off the stack of on_switch(). */
static __noinline void add_idle_exit(struct cpu_state *cpu, struct task_struct *task, __u64 now)
{
	__s64 most_ns = cpu->idle_exit.most_ns;
	__s64 ns = task->se.sum_exec_runtime - cpu->idle_exit.runtime_ns -
		   (now - cpu->running_since_ns) - control.unclocked_ns;
	struct record *record = record_at(cpu->idle_exit.record);

	ns = ns < 0 ? 0 : ns < most_ns ? ns : most_ns;
	hook_thread_ran(cpu, ns);
	if (record && hook_calls_are_followed())
		atomic_add(record->idle_exit_ns, ns);
}
