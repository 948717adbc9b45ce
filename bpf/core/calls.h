/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs on sys_enter and sys_exit. Every call of every process runs them. */
#pragma once

#include "bpf/core/bytes.h"
#include "bpf/core/switches.h"
#include "bpf/core/variants.h"

/* It is global, so that it is verified once. */
__noinline int add_outcome(__u32 index, long result)
{
	struct record *record = record_at(index);
	__u64 error = -result;

	if (!record)
		return 0;

	__u16 known = traits_of(record->key.call);

	if (known & TRAIT_NO_RESULT)
		return 0;
	if (result >= 0 && (known >> TRAIT_BYTES_SHIFT & 7) != BYTES_IN_RESULT)
		atomic_add(record->bytes, bytes_moved(record->key.call, result));
	else if (result >= 0)
		atomic_add(record->bytes, result);
	else if (error == EINTR || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK))
		atomic_add(record->interrupted, 1);
	else if (error <= MAX_ERRNO)
		add_errno(record, error);

	struct cpu_state *cpu = known & TRAIT_LOCKS && (error == EAGAIN || error == EACCES)
					? only_value(&cpus)
					: NULL;

	if (cpu)
		cpu->call.refused_ns = bpf_ktime_get_ns();
	return 0;
}

static __always_inline bool has_seccomp(struct task_struct *task)
{
	return bpf_core_field_exists(task->seccomp.mode) && task->seccomp.mode;
}

/*
 * Counts a call that shows only at sys_exit, because seccomp, which comes before sys_enter, has
 * stopped it. Returns the record for its error, or 0.
 */
static __always_inline __u32 count_stopped(struct call *call, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 id = saved_call(task);

	call->record = hook_row_record(task, id, hook_call_group(task, call, id, SCRATCH_EXIT),
				       SCRATCH_EXIT);

	struct record *record = record_at(call->record);

	if (!record)
		return 0;
	atomic_add(record->calls, 1);
	atomic_add(record->stopped, 1);
	return was_rolled_back(task, result) ? 0 : call->record;
}

/*
 * A call has returned whose start was not seen. Returns the record for its bytes or its error, or
 * 0. Where counts are estimated, its result stands in for those of counted calls that end unseen.
 */
static __always_inline __u32 unseen_call_record(struct call *call, __u32 state)
{
	if (hook_calls_are_followed() && !(counts_skips && call->was_skipped))
		return 0;
	if (state != STATE_FRESH)
		return state == STATE_UNDERWAY ? call->record : 0;

	struct task_struct *task = bpf_get_current_task_btf();
	__u64 id = saved_call(task);

	return existing_record(id, hook_call_group(task, call, id, SCRATCH_EXIT | LOOK_ONLY));
}

/* Returns the record for add_outcome(), or 0. Calling that from here would cost a frame. */
static __noinline __u32 exit_slowly(struct call *call, long result)
{
	if (counts_skips && call->state == STATE_OUTSIDE)
		count_skips();

	__u32 state = call->state;
	__u64 end_ns = clock_runs(state) ? stamp_ns(call) : 0;

	if (state == STATE_HELD)
		return 0;
	call_ended(call);
	if (state == STATE_TIMED)
		hook_count_at_exit(call, result, end_ns);
	if (state == STATE_OUTSIDE)
		return count_stopped(call, result);
	if (clock_runs(state))
		finish_timing(call, state, end_ns, result);

	bool counted = state >= STATE_COUNTED && state != STATE_UNDERWAY;

	return counted ? call->record : unseen_call_record(call, state);
}

static __always_inline int enter_weighted(struct call *call, struct record *record, __u64 weight)
{
	hook_call_timed(call, record->row_id, weight);
	call_timed(call, weight);
	return 0;
}

static __noinline int enter_timed(struct call *call, struct record *record)
{
	return enter_weighted(call, record, draw_next_gap(record));
}

static __always_inline int enter_private(struct call *call, __u32 index)
{
	call->record = index;

	struct record *record = record_at(index);

	if (!record)
		return 0;
	record->calls++;
	if (unlikely(--record->countdown <= 0))
		return enter_timed(call, record);
	call_counted(call);
	return 0;
}

static __noinline int enter_uncached(struct cpu_state *cpu, __u64 id, __u64 group)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call *call = &cpu->call;

	if (call->state == STATE_HELD) {
		if (is_held(call, task) && !(traits_of(id) & TRAIT_EXEC))
			return 0;
		call->group = hook_task_group(task);
		group = hook_entered_group(call, id);
	}
	if (!status.saw_seccomp && has_seccomp(task))
		status.saw_seccomp = true;

	__u32 index = hook_entered_record(call, task, id, group);

	if (!index) {
		call_timed(call, 1);
		return 0;
	}

	/*
	 * A call with MSG_TRUNC keeps the shared record, where its exit finds the bytes that
	 * fitted.
	 */
	if (!may_truncate(id) || !truncates(id))
		index = local_record(cpu, index, true);
	if (is_private(index)) {
		*cached_row(cpu, id, group) =
			(struct cached_row){ id, group, index, may_truncate(id) };
		return enter_private(call, index);
	}

	struct record *record = record_at(index);

	if (!record)
		return 0;
	call->record = index;
	atomic_add(record->calls, 1);
	return enter_weighted(call, record, 1);
}

static __noinline int renew_token(struct cpu_state *cpu, __u64 token)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!knows(cpu, task))
		refresh(cpu, true);
	/* A thread that has joined the scope is marked here, where no lock forbids allocating. */
	if (!cpu->traced && scope_is_open() && control.counting && may_be_traced(task) &&
	    mark(task, STATE_IGNORED))
		refresh(cpu, true);
	cpu->token = token;
	return 0;
}

/*
 * A tracepoint's argument. It is read afresh each time, because a value that is kept across a call
 * takes a register that every run of the program must save and restore.
 */
#define ARGUMENT(type, index) (*(type volatile *)&arguments[index])
#define SAVED_REGS ARGUMENT(struct pt_regs *, 0)

/*
 * Returns this CPU's state, up to date, or NULL while calls are not seen. Each thread saves its
 * registers on a stack of its own, so their address shows without a helper call whether the thread
 * has changed. A classic tracepoint does not pass them, and there the task's own address serves.
 */
static __always_inline struct cpu_state *current_cpu(__u64 *arguments, bool is_classic)
{
	struct cpu_state *cpu = only_value(&cpus);

	if (!cpu || !hook_calls_are_seen())
		return NULL;

	__u64 token =
		(is_classic ? bpf_get_current_task() : address_of(SAVED_REGS)) + control.generation;

	if (unlikely(cpu->token != token))
		renew_token(cpu, token);
	return cpu;
}

/* The verifier drops the code for an option that is off, but not the reading of that option. */
static __always_inline int enter_call(__u64 *arguments, bool is_classic)
{
	struct cpu_state *cpu = current_cpu(arguments, is_classic);

	if (!cpu)
		return 0;
	hook_any_call_entered(cpu);
	if (!cpu->traced)
		return 0;

	__u64 id = entered_call(is_classic ? saved_regs(bpf_get_current_task_btf()) : SAVED_REGS,
				&ARGUMENT(__u32, 1), &cpu->call.return_ip);
	__u64 group = hook_entered_group(&cpu->call, id);
	struct cached_row *row = cached_row(cpu, id, group);

	hook_call_entered(cpu, id);
	if (unlikely(row->call != id || row->group != group ||
		     (row->may_truncate && truncates(id))))
		return enter_uncached(cpu, id, group);
	return enter_private(&cpu->call, row->record);
}

#define enter_raw(arguments) enter_call(arguments, false)
RAW_PROGRAM(on_enter, "sys_enter", enter_raw)

SEC("?tp/raw_syscalls/sys_enter")
int on_enter_classic(struct trace_event_raw_sys_enter *event)
{
	enter_call((__u64[]){ 0, event->id }, true);
	return KEEP_EVENT;
}

/* Does what exit_slowly() would, without a function call, which is dear under some mitigations. */
static __always_inline bool exit_after_brief_wait(struct call *call, __u64 *arguments)
{
	if (!waited_briefly(call) || ARGUMENT(long, 1) < 0)
		return false;

	struct record *record = record_at(call->record);

	if (!record)
		return false;
	call_ended(call);
	atomic_add(record->bytes, ARGUMENT(long, 1));
	add_latency(record, record->waiter_cpu_ns + call->wait_ns, 1);
	return true;
}

static __always_inline void end_call(struct call *call, __u64 *arguments)
{
	if (unlikely(call->state != STATE_COUNTED || ARGUMENT(long, 1) < 0)) {
		__u32 index = exit_after_brief_wait(call, arguments)
				      ? 0
				      : exit_slowly(call, ARGUMENT(long, 1));

		if (index)
			add_outcome(index, ARGUMENT(long, 1));
		hook_unusual_call_ended(call, ARGUMENT(long, 1));
		return;
	}

	/* A COUNTED call has not left this CPU, so its record is this CPU's private one. */
	struct record *record = record_at(call->record);

	if (record)
		record->bytes += ARGUMENT(long, 1);
	call_ended(call);
}

static __always_inline int exit_call(void *context, __u64 *arguments, bool is_classic)
{
	struct cpu_state *cpu = current_cpu(arguments, is_classic);

	if (!cpu || !cpu->traced)
		return 0;
	hook_call_returning(cpu);
	end_call(&cpu->call, arguments);
	hook_call_returned(context, cpu, ARGUMENT(long, 1));
	return 0;
}

#define exit_raw(arguments) exit_call(arguments, arguments, false)
RAW_PROGRAM(on_exit, "sys_exit", exit_raw)

SEC("?tp/raw_syscalls/sys_exit")
int on_exit_classic(struct trace_event_raw_sys_exit *event)
{
	exit_call(event, (__u64[]){ 0, event->ret }, true);
	return KEEP_EVENT;
}
