/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * From Linux 7.2 a thread can be preempted inside the program on sys_enter or sys_exit. Until it
 * runs again, __bpf_trace_run() skips that program for every other thread on its CPU. We call that
 * a stall. During one, a call's state may be out of date, so the saved registers overrule it.
 *
 * A stall begins and ends only at a context switch, so that is where states are put right.
 */
#pragma once

#include "bpf/waits.h"

/*
 * A program holds its thread to its CPU, and on_switch() is one such hold itself. A thread may be
 * held for other reasons, so a stall that was none must lose nothing.
 */
static __always_inline bool may_stall(struct task_struct *prev)
{
	return bpf_core_field_exists(prev->migration_disabled) && prev->migration_disabled > 1;
}

/* `leaving` and `coming` are identities. It is global, so that its loop is verified once. */
__noinline int track_stalls(__u64 leaving, __u64 coming, int begins)
{
	struct cpu_state *cpu = only_value(&cpus);
	__u32 stalls = 0;

	if (!cpu)
		return 0;
	if (begins)
		status.saw_stall = true;
	for (int i = 0; i < MAX_STALLS; i++) {
		__u64 *slot = &cpu->stalled[i];

		/* `leaving` is there if sched_switch failed to show it coming back. */
		if (*slot == leaving || *slot == coming)
			*slot = 0;
		if (!*slot && begins) {
			*slot = leaving;
			begins = false;
		}
		stalls += *slot != 0;
	}
	cpu->stalls = stalls;
	return 0;
}

/* A target that ran during a stall leaves its CPU. `preempted` says that it was in the kernel. */
static __noinline void correct_call(struct cpu_state *cpu, struct task_struct *task, bool preempted)
{
	struct call *call = &cpu->call;
	struct record *record = record_at(call->record);
	__u64 id = pending_call(task);

	atomic_add(status.stalled_targets, 1);
	if (call->state != STATE_OUTSIDE && !in_call(call))
		return;
	if (in_call(call) && record && traits_of(record->key.call) & TRAIT_NO_RESULT)
		return; /* It replaces the saved registers, so they tell nothing. */
	if (id)
		watch_found(&cpu->watch, id, bpf_ktime_get_ns());
	if (id && !(in_call(call) && record && record->key.call == id)) {
		find_underway_row(call, task, id, SCRATCH_SWITCH);
		call_found_missed(call, bpf_ktime_get_ns());
	} else if (!id && !(came_by_call(task) && (preempted || task->__state))) {
		call_ended(call); /* It is in user code, or about to return there. */
		watch_found(&cpu->watch, 0, 0);
	} else if (call->state == STATE_TIMED || call->state == STATE_WAITED) {
		call_counted(call); /* Its clock may have run since an earlier call. */
	}
}
