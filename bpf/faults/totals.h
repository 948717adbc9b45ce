/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The exact count of minor faults outside calls. The kernel counts each task's faults in any case,
 * so this reads that count wherever a stretch of user code begins or ends.
 */
#pragma once

#include "bpf/core/call_state.h"
#include "bpf/core/variants.h"
#include "bpf/faults/shared.h"

const volatile struct fault_rules fault_rules;

static __always_inline void renew_mark(struct cpu_state *cpu, struct task_struct *task,
				       bool was_outside)
{
	__u64 count = task->min_flt;

	if (likely(count == cpu->faults.mark))
		return;
	if (was_outside)
		cpu->faults.minor += count - cpu->faults.mark;
	cpu->faults.mark = count;
}

/* The verifier turns the cast into a move, which spares every call two helpers. */
static __always_inline struct task_struct *running_task(const struct cpu_state *cpu)
{
	return fault_rules.task_type ? bpf_rdonly_cast((void *)cpu->task, fault_rules.task_type)
				     : bpf_get_current_task_btf();
}

static __always_inline void faults_call_entered(struct cpu_state *cpu)
{
	if (fault_rules.counts)
		renew_mark(cpu, running_task(cpu), cpu->call.state != STATE_HELD);
}

/* A call that seccomp has stopped was not seen to begin. */
static __always_inline void faults_call_returning(struct cpu_state *cpu)
{
	if (fault_rules.counts)
		renew_mark(cpu, running_task(cpu), cpu->call.state == STATE_OUTSIDE);
}

/* The thread may have been running for a while, if the kernel has hidden the switch to it. */
static __always_inline void faults_thread_loading(struct cpu_state *cpu, struct task_struct *task,
						  const struct thread *thread)
{
	if (fault_rules.counts)
		cpu->faults.mark = thread->faults.mark ? thread->faults.mark - 1 : task->min_flt;
}

static __always_inline void faults_thread_stored(struct cpu_state *cpu, struct task_struct *task,
						 struct thread *thread)
{
	const struct call *call = &cpu->call;

	if (!fault_rules.counts)
		return;
	if (task->min_flt != cpu->faults.mark)
		renew_mark(cpu, task,
			   call->state == STATE_FRESH
				   ? !pending_call(task)
				   : !in_call(call) && call->state != STATE_HELD);
	thread->faults.mark = 1 + cpu->faults.mark;
}

static __always_inline void faults_thread_departed(struct thread *thread)
{
	thread->faults.mark = 0;
}

/* For a thread that neither calls nor waits. A sample in a call may have interrupted the above. */
static __always_inline void faults_catch_up(struct cpu_state *cpu, struct task_struct *task,
					    const struct sample_event *event)
{
	if (fault_rules.counts && (event->flags & STACK_IN_USER || !came_by_call(task)) &&
	    !in_call(&cpu->call))
		renew_mark(cpu, task, cpu->call.state != STATE_HELD);
}
