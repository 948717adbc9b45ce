/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The census of --light, which looks at every thread from outside, and the ends of threads. */
#pragma once

#include "bpf/glimpses.h"
#include "bpf/windows.h"

static __always_inline bool claim(struct ledger *ledger)
{
	return !__sync_lock_test_and_set(&ledger->busy, true);
}

static __always_inline bool still_rests(struct ledger *ledger, struct task_struct *task)
{
	return ledger->rests && !task->on_cpu &&
	       task->se.sum_exec_runtime == ledger->counted.on_cpu_ns &&
	       absence_of(task) == rest_of(ledger)->absence;
}

/* Sends the time that a thread has rested for. Without `output`, it goes through the ring. */
static __always_inline void send_rest(struct ledger *ledger, struct seq_file *output)
{
	struct sleep_event *rest = rest_of(ledger);

	if (rest->ns && rest->home) {
		rest->sighting = SEEN_THROUGHOUT;
		if (output)
			bpf_seq_write(output, rest, UNENDED_SLEEP_BYTES);
		else if (bpf_ringbuf_output(&sleeps, rest, UNENDED_SLEEP_BYTES, BPF_RB_NO_WAKEUP))
			atomic_add(status.lost, 1);
	}
	rest->ns = 0;
}

/* Whether a thread has been queued only since the census took this CPU, perhaps from it. */
static __always_inline bool is_displaced(struct task_struct *task)
{
	struct task_struct *loader = bpf_get_current_task_btf();

	return bpf_core_field_exists(task->sched_info.last_queued) && !task->__state &&
	       task->sched_info.last_queued >= loader->sched_info.last_arrival;
}

static __always_inline void begin_rest(struct ledger *ledger, struct task_struct *task)
{
	struct sleep_event *rest = rest_of(ledger);

	locate(ledger, task, SCRATCH_ITERATOR);
	ledger->rests = true;
	ledger->has_stack = false;
	rest->depth = 0;
	rest->home = ledger->call.wait_home;
	rest->absence = absence_of(task);
	rest->lane = ledger->call.lane % LANE_COUNT;
	if (rest->absence != ABSENT_ASLEEP)
		ledger->quota_mark = quota_clock(task);
}

/* Unwinding is most of what a thread costs a census, so it is put off until the frames are needed.
 */
static __always_inline void unwind_rest(struct ledger *ledger, struct task_struct *task)
{
	struct sleep_event *rest = rest_of(ledger), *event = NULL;

	if (!ledger->has_stack && rest->absence == ABSENT_ASLEEP && rest->home &&
	    control.sends_sleeps)
		event = describe_sleep(task, &ledger->call, rest->ns, true);
	if (!event)
		return;
	event->absence = rest->absence;
	event->lane = rest->lane;
	bpf_probe_read_kernel(rest, UNENDED_SLEEP_BYTES, event);
	ledger->has_stack = true;
}

static __always_inline void rest_on(struct ledger *ledger, struct task_struct *task, __u64 now,
				    struct seq_file *output)
{
	struct sleep_event *rest = rest_of(ledger);
	__u64 end_ns = census_orders.interval_end_ns;
	__u64 stretch_ns = (end_ns > ledger->settled_ns ? end_ns : now) - ledger->settled_ns;

	unwind_rest(ledger, task);
	rest->ns += stretch_ns;
	ledger->settled_ns += stretch_ns;
	if (rest->absence != ABSENT_ASLEEP)
		ledger->counted.queued_ns += stretch_ns;
	if (end_ns)
		send_rest(ledger, output);
}

/* Sends where a restless thread is absent. Of very many such, only a random few are sent. */
static __always_inline void meet(struct ledger *ledger, struct task_struct *task, __u64 stretch_ns,
				 struct seq_file *output)
{
	struct sleep_event *rest = rest_of(ledger);
	__u32 one_in = census_orders.one_in;

	census_orders.met++;
	if (one_in > 1 && bpf_get_prandom_u32() % one_in)
		return;
	unwind_rest(ledger, task);
	rest->sighting = SEEN_AT_CENSUS;
	rest->ns = stretch_ns * one_in;
	bpf_seq_write(output, rest, UNENDED_SLEEP_BYTES);
	rest->ns = 0;
}

static __always_inline void visit(struct ledger *ledger, struct task_struct *task,
				  struct seq_file *output)
{
	__u64 now = bpf_ktime_get_ns(), stretch_ns = now - ledger->settled_ns;

	/* A thread that has not run since it was marked is where it was then. */
	if (!ledger->call.lane && !ledger->rests && !task->on_cpu &&
	    task->se.sum_exec_runtime == ledger->counted.on_cpu_ns)
		begin_rest(ledger, task);
	if (still_rests(ledger, task)) {
		rest_on(ledger, task, now, output);
	} else {
		send_rest(ledger, output);
		settle_restless(ledger, task, now);
		if (task->on_cpu)
			return;
		begin_rest(ledger, task);
		if (is_displaced(task))
			return;
		meet(ledger, task, stretch_ns, output);
	}
	if (census_orders.ends_glimpse)
		glimpse_unended(ledger, task, rest_of(ledger)->absence, now);
}

/* A thread's CPU time is up to date only after its last switch, so this is called again then. */
static __noinline void settle_ended(struct ledger *ledger, struct task_struct *task)
{
	bool again = ledger->settled_ns >= ledger->ended_ns;

	if (again && task->se.sum_exec_runtime == ledger->counted.on_cpu_ns)
		return;
	if (again)
		ledger->ended_ns = ledger->settled_ns;
	send_rest(ledger, NULL);

	__s64 asleep_ns = settle_restless(ledger, task, ledger->ended_ns);

	ledger->doubtful_ns = asleep_ns > 0 ? asleep_ns : 0;
}

/* In an open scope, the census also finds the threads that have joined it or left it. */
static __always_inline struct ledger *ledger_for_census(struct task_struct *task)
{
	struct ledger *ledger = ledger_of(task);

	if (!scope_is_open())
		return ledger;
	if (ledger && ledger->ended_ns)
		return ledger->settled_ns ? ledger : NULL;
	if (!may_be_traced(task) || task->exit_state) {
		if (ledger && ledger->settled_ns) {
			send_rest(ledger, NULL);
			ledger->settled_ns = 0;
		}
		return NULL;
	}
	if (ledger && ledger->settled_ns)
		return ledger;
	return thread_of(task) || mark(task, STATE_IGNORED) ? open_ledger(task, task_group(task))
							    : NULL;
}

SEC("iter/task")
int take_census(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct ledger *ledger = task ? ledger_for_census(task) : NULL;

	if (!ledger || !claim(ledger))
		return 0;
	/* The kernel may have skipped on_exec(). */
	if (ledger->call.group == GROUP_HELD && !(task->flags & PF_FORKNOEXEC))
		windows_thread_execed(task);
	if (ledger->ended_ns)
		settle_ended(ledger, task);
	else
		visit(ledger, task, context->meta->seq);
	ledger->busy = false;
	return 0;
}

static __always_inline void settle_if_free(struct ledger *ledger, struct task_struct *task)
{
	if (!ledger->settled_ns || !claim(ledger))
		return;
	settle_ended(ledger, task);
	ledger->busy = false;
}

static __always_inline int end_ledger(struct task_struct *task)
{
	struct ledger *ledger = ledger_of(task);

	if (!ledger)
		return 0;
	ledger->ended_ns = ledger->ended_ns ?: bpf_ktime_get_ns();
	settle_if_free(ledger, task);
	if (control.scope == SCOPE_THREAD)
		status.thread_gone = true;
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
	return end_ledger(task);
}

/* This also makes up for a skipped on_thread_exit(). */
SEC("tp_btf/sched_process_free")
int BPF_PROG(on_thread_free, struct task_struct *task)
{
	return end_ledger(task);
}
