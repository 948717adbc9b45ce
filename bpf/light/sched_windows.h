/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The scheduler windows of --light: short times for which these programs are on sched_switch and
 * sched_waking. They show how the off-CPU time of active threads divides among the rows. A scan
 * opens each window, to find the threads that are already waiting, and another ends it.
 */
#pragma once

#include "bpf/light/accounts.h"

/* The budget for samples of sleeps refills so many times more slowly than without --light. */
#define REFILL_SLOWDOWN 8

/* The time that threads spent off their CPUs, in ns, since the loader last emptied this. */
MAP(windowed, HASH, struct sched_window_key, __u64, 0, 0);

/*
 * How much of a wait from `from_ns` until now counts for the window. What lies before the window
 * was not watched. What lies more than a scan period after `from_ns` is left to the scans, which
 * find the thread inactive and count that exactly.
 */
static __always_inline __s64 active_part_ns(__u64 from_ns, __u64 now)
{
	__u64 opened_ns = scan_control.opened_ns;
	__u64 until_ns = from_ns + scan_control.scan_period_ns;

	return (now < until_ns ? now : until_ns) - (from_ns > opened_ns ? from_ns : opened_ns);
}

/*
 * When a thread left its CPU: exactly if that was in this window, and else as the scans estimated.
 */
static __always_inline __u64 off_cpu_since_ns(const struct thread_account *account)
{
	if (account->left_ns >= scan_control.opened_ns)
		return account->left_ns;
	return account->last_ran_ns < scan_control.opened_ns ? account->last_ran_ns
							     : scan_control.opened_ns;
}

static __noinline void add_windowed(struct thread_account *account, __u32 row_id,
				    enum off_cpu_state state, __s64 ns)
{
	if (ns <= 0)
		return;

	struct sched_window_key key = { row_id, stratum_of(account), state };
	__u64 *sum = bpf_map_lookup_elem(&windowed, &key);

	if (sum)
		atomic_add(*sum, ns);
	else if (bpf_map_update_elem(&windowed, &key, &ns, BPF_ANY))
		atomic_add(status.lost, 1);
}

static __always_inline struct thread_account *windowed_account(struct task_struct *task)
{
	struct thread_account *account = scan_control.in_sched_window ? account_of(task) : NULL;

	return account && account->accounted_ns && !account->ended_ns ? account : NULL;
}

/* A thread has got a CPU. Adds its time on the run queue. */
static __always_inline void add_queued_in_window(struct cpu_state *cpu,
						 struct thread_account *account,
						 struct task_struct *task, bool after_loader,
						 __u64 now)
{
	__s64 ns = active_part_ns(now - queued_ns(task), now);
	bool throttled = quota_dequeues() ? account->is_dequeued
					  : 2 * throttled_since_ns(task, account->quota_mark) > ns;

	account->is_dequeued = false;
	if (ns > 0 && throttled)
		note_quota(address_of(task), ns);
	if (ns > 0 && !throttled && !after_loader)
		hook_thread_queued(cpu, task, NULL, account->call.wait_row_id, ns,
				   now / REFILL_SLOWDOWN);
	/* A wait for a CPU that the loader held is our doing, so it goes to no row. */
	add_windowed(account, after_loader && !throttled ? 0 : account->call.wait_row_id,
		     throttled ? OFF_CPU_THROTTLED : OFF_CPU_QUEUED, ns);
}

SEC("?tp_btf/sched_switch")
int BPF_PROG(on_switch_in_window, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct cpu_state *cpu = only_value(&cpus);
	struct thread_account *leaving = windowed_account(prev), *coming = windowed_account(next);
	__u64 now = 0;

	if (!cpu)
		return 0;
	if (leaving) {
		now = leaving->left_ns = bpf_ktime_get_ns();
		if (preempt || !prev->__state)
			leaving->quota_mark = quota_clock(prev);
		locate(leaving, prev, SCRATCH_SWITCH);
	}
	hook_slice_began(cpu, prev, leaving, next, coming);
	if (coming) {
		cpu->light.windowed_switches++;
		add_queued_in_window(cpu, coming, next, prev->tgid == status.loader_tgid,
				     now ?: bpf_ktime_get_ns());
	} else if (!now) {
		cpu->light.switches += scan_control.in_sched_window;
	}
	return 0;
}

SEC("?tp_btf/sched_waking")
int BPF_PROG(on_waking_in_window, struct task_struct *task)
{
	struct thread_account *account = windowed_account(task);
	struct cpu_state *cpu = only_value(&cpus);

	if (!account || !cpu || task->on_cpu)
		return 0;

	__u64 now = bpf_ktime_get_ns();
	__s64 ns = active_part_ns(off_cpu_since_ns(account), now);

	account->quota_mark = quota_clock(task);
	add_windowed(account, account->call.wait_row_id, OFF_CPU_ASLEEP, ns);
	if (ns <= 0 || !account->call.wait_row_id)
		return 0;

	__u64 period_ns = draw_sleep(cpu, &account->call, ns, now / REFILL_SLOWDOWN);
	struct sleep_event *event =
		period_ns ? describe_sleep(task, &account->call, ns, false) : NULL;

	if (!event)
		return 0;
	describe_waker(ctx, cpu, event);
	event->waker_is_target = windowed_account(bpf_get_current_task_btf()) != NULL;
	event->light.source = SEEN_IN_WINDOW;
	event->light.state = OFF_CPU_ASLEEP;
	send_sleep(event, period_ns);
	return 0;
}

/* Adds the wait that a thread is in when the window ends. */
static __always_inline void add_unended_in_window(struct thread_account *account,
						  struct task_struct *task,
						  enum off_cpu_state state, __u64 now)
{
	__u64 since_ns = is_on_run_queue(state) ? now - queued_ns(task) : off_cpu_since_ns(account);

	add_windowed(account, account->call.wait_row_id, state, active_part_ns(since_ns, now));
	account->left_ns = now;
}
