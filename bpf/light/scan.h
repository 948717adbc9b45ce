/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The scan of --light, which updates every thread's account from outside, and the programs that
 * close the account when a thread ends.
 */
#pragma once

#include "bpf/light/sched_windows.h"
#include "bpf/light/call_windows.h"

static __always_inline bool claim(struct thread_account *account)
{
	return !__sync_lock_test_and_set(&account->busy, true);
}

static __always_inline bool is_still_inactive(struct thread_account *account,
					      struct task_struct *task)
{
	return account->is_off_cpu && !task->on_cpu &&
	       task->se.sum_exec_runtime == account->counted.on_cpu_ns &&
	       off_cpu_state_of(task) == off_cpu_of(account)->light.state;
}

/*
 * Sends the time that a thread has been inactive for. A scan writes it to `output`. With NULL
 * there, it goes through the ring.
 */
static __always_inline void send_inactive(struct thread_account *account, struct seq_file *output)
{
	struct sleep_event *off_cpu = off_cpu_of(account);

	if (off_cpu->ns && off_cpu->row_id) {
		off_cpu->light.source = SEEN_THROUGHOUT;
		if (output)
			bpf_seq_write(output, off_cpu, UNENDED_SLEEP_BYTES);
		else if (bpf_ringbuf_output(&sleeps, off_cpu, UNENDED_SLEEP_BYTES,
					    BPF_RB_NO_WAKEUP))
			atomic_add(status.lost, 1);
	}
	off_cpu->ns = 0;
}

/*
 * Whether a thread has been runnable only since the scan took this CPU. The scan may have taken the
 * CPU from it, so it is no sample of the target's waits.
 */
static __always_inline bool is_displaced(struct task_struct *task)
{
	struct task_struct *loader = bpf_get_current_task_btf();

	return bpf_core_field_exists(task->sched_info.last_queued) && !task->__state &&
	       task->sched_info.last_queued >= loader->sched_info.last_arrival;
}

/* Notes where a thread is that the scan has found off its CPU. */
static __always_inline void begin_off_cpu(struct thread_account *account, struct task_struct *task)
{
	struct sleep_event *off_cpu = off_cpu_of(account);

	locate(account, task, SCRATCH_ITERATOR);
	account->is_off_cpu = true;
	account->has_stack = false;
	off_cpu->depth = 0;
	off_cpu->row_id = account->call.wait_row_id;
	off_cpu->light.state = off_cpu_state_of(task);
	off_cpu->light.stratum = account->call.light.stratum % STRATA;
	if (off_cpu->light.state != OFF_CPU_ASLEEP)
		account->quota_mark = quota_clock(task);
}

/*
 * Unwinding is most of what a thread costs a scan, so it is put off until the frames will be sent.
 */
static __always_inline void unwind_sleeper(struct thread_account *account, struct task_struct *task)
{
	struct sleep_event *off_cpu = off_cpu_of(account), *event = NULL;

	if (!account->has_stack && off_cpu->light.state == OFF_CPU_ASLEEP && off_cpu->row_id &&
	    control.sends_sleeps)
		event = describe_sleep(task, &account->call, off_cpu->ns, true);
	if (!event)
		return;
	event->light.state = off_cpu->light.state;
	event->light.stratum = off_cpu->light.stratum;
	bpf_probe_read_kernel(off_cpu, UNENDED_SLEEP_BYTES, event);
	account->has_stack = true;
}

/*
 * Adds a whole period to the wait of an inactive thread. The sum is sent when the thread runs
 * again, or when the interval ends.
 */
static __always_inline void account_inactive(struct thread_account *account,
					     struct task_struct *task, __u64 now,
					     struct seq_file *output)
{
	struct sleep_event *off_cpu = off_cpu_of(account);
	__u64 end_ns = scan_control.interval_end_ns;
	__u64 scan_period_ns =
		(end_ns > account->accounted_ns ? end_ns : now) - account->accounted_ns;

	unwind_sleeper(account, task);
	off_cpu->ns += scan_period_ns;
	account->accounted_ns += scan_period_ns;
	if (is_on_run_queue(off_cpu->light.state))
		account->counted.queued_ns += scan_period_ns;
	if (end_ns)
		send_inactive(account, output);
}

/*
 * Sends where an active thread is waiting, as one sample of its period. If there are very many such
 * threads, only one in `one_in` is sent, and it stands for that many.
 */
static __always_inline void sample_off_cpu(struct thread_account *account, struct task_struct *task,
					   __u64 scan_period_ns, struct seq_file *output)
{
	struct sleep_event *off_cpu = off_cpu_of(account);
	__u32 one_in = scan_control.one_in;

	scan_control.off_cpu_threads++;
	if (one_in > 1 && bpf_get_prandom_u32() % one_in)
		return;
	unwind_sleeper(account, task);
	off_cpu->light.source = SEEN_AT_SCAN;
	off_cpu->ns = scan_period_ns * one_in;
	bpf_seq_write(output, off_cpu, UNENDED_SLEEP_BYTES);
	off_cpu->ns = 0;
}

static __always_inline void visit(struct thread_account *account, struct task_struct *task,
				  struct seq_file *output)
{
	__u64 now = bpf_ktime_get_ns(), scan_period_ns = now - account->accounted_ns;

	/* A thread that has not run since it was marked is where it was then. */
	if (!account->call.light.stratum && !account->is_off_cpu && !task->on_cpu &&
	    task->se.sum_exec_runtime == account->counted.on_cpu_ns)
		begin_off_cpu(account, task);
	if (is_still_inactive(account, task)) {
		account_inactive(account, task, now, output);
	} else {
		send_inactive(account, output);
		account_active(account, task, now);
		if (task->on_cpu)
			return;
		begin_off_cpu(account, task);
		if (is_displaced(task))
			return;
		sample_off_cpu(account, task, scan_period_ns, output);
	}
	if (scan_control.ends_sched_window)
		add_unended_in_window(account, task, off_cpu_of(account)->light.state, now);
}

/*
 * Accounts for a thread that has ended. Its CPU time is complete only after its last switch, so
 * this runs again when the task is freed.
 */
static __noinline void account_ended(struct thread_account *account, struct task_struct *task)
{
	bool again = account->accounted_ns >= account->ended_ns;

	if (again && task->se.sum_exec_runtime == account->counted.on_cpu_ns)
		return;
	if (again)
		account->ended_ns = account->accounted_ns;
	send_inactive(account, NULL);

	__s64 asleep_ns = account_active(account, task, account->ended_ns);

	account->doubtful_ns = asleep_ns > 0 ? asleep_ns : 0;
}

/*
 * The account to update, or NULL. When a cgroup or the machine is traced, the scan also finds the
 * threads that have joined or left it.
 */
static __always_inline struct thread_account *account_to_scan(struct task_struct *task)
{
	struct thread_account *account = account_of(task);

	if (!scope_is_open())
		return account;
	if (account && account->ended_ns)
		return account->accounted_ns ? account : NULL;
	if (!may_be_traced(task) || task->exit_state) {
		if (account && account->accounted_ns) {
			send_inactive(account, NULL);
			account->accounted_ns = 0;
		}
		return NULL;
	}
	if (account && account->accounted_ns)
		return account;
	return thread_of(task) || mark(task, STATE_IGNORED)
		       ? open_account(task, hook_task_group(task))
		       : NULL;
}

SEC("?iter/task")
int scan_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread_account *account = task ? account_to_scan(task) : NULL;

	if (!account || !claim(account))
		return 0;
	/* The kernel may have skipped on_exec(). */
	if (account->call.group == GROUP_HELD && !(task->flags & PF_FORKNOEXEC))
		light_thread_execed(task);
	if (account->ended_ns)
		account_ended(account, task);
	else
		visit(account, task, context->meta->seq);
	account->busy = false;
	return 0;
}

static __always_inline void account_if_free(struct thread_account *account,
					    struct task_struct *task)
{
	if (!account->accounted_ns || !claim(account))
		return;
	account_ended(account, task);
	account->busy = false;
}

static __always_inline int close_account(struct task_struct *task)
{
	struct thread_account *account = account_of(task);

	if (!account)
		return 0;
	account->ended_ns = account->ended_ns ?: bpf_ktime_get_ns();
	account_if_free(account, task);
	if (control.scope == SCOPE_THREAD)
		status.thread_gone = true;
	return 0;
}

SEC("?tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
	return close_account(task);
}

/* This also makes up for a skipped on_thread_exit(). */
SEC("?tp_btf/sched_process_free")
int BPF_PROG(on_thread_free, struct task_struct *task)
{
	return close_account(task);
}
