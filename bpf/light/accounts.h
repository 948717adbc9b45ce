/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The accounts of --light: one for each thread of the target, which a scan of all threads brings up
 * to date from the kernel's own counters. The time from one scan to the next is a scan period.
 *
 * A thread that has not run in a period is inactive: it spent the whole period where the last scan
 * found it. Any other thread is active. For an active thread the counters give its time asleep and
 * its time on a run queue, but not the calls that it waited in. Those are sampled, by the scan
 * itself and by scheduler windows. src/analysis/light/README.md has the estimators.
 */
#pragma once

#include "bpf/core/waits.h"
#include "bpf/light/shared.h"

#define OWN_STRATA 48 /* of the STRATA, those that hold one thread each */

struct thread_account {
	__u64 accounted_ns; /* its time is counted up to here; 0 while the thread is no target */
	struct thread_counters counted; /* the kernel's counters at that time */
	__u64 last_ran_ns;		/* about when it last left a CPU */
	__u64 left_ns;			/* exactly that, if it left inside a scheduler window */
	__u64 quota_mark;
	__u64 ended_ns;
	__u64 doubtful_ns; /* of the sleep counted when it ended, what may yet prove to be CPU time
			    */
	__u64 busy;	   /* a lock: a program is updating the account */
	struct call call;  /* only its group, its stratum, and the row of its wait are kept */
	/* The start of a sleep_event, which says where it waits. Its `ns` has not been sent yet. */
	__u64 off_cpu[UNENDED_SLEEP_BYTES / sizeof(__u64)];
	__u32 is_off_cpu;  /* the last scan found it off its CPU, so `off_cpu` is filled */
	__u32 has_stack;   /* `off_cpu` has its frames, if it needs any */
	__u32 is_dequeued; /* a quota had dequeued it when it was last located */
	__u64 comm_hash;   /* of the name that the thread began with */
};

MAP(accounts, TASK_STORAGE, int, struct thread_account, 0, BPF_F_NO_PREALLOC);

const volatile bool has_windows;

struct stratum_totals stratum_totals[STRATA];
struct scan_control scan_control;
__u32 assigned_strata;

static __always_inline struct thread_account *account_of(struct task_struct *task)
{
	return task->bpf_storage ? bpf_task_storage_get(&accounts, task, 0, 0) : NULL;
}

static __always_inline struct sleep_event *off_cpu_of(struct thread_account *account)
{
	return (struct sleep_event *)account->off_cpu;
}

/*
 * A thread gets its stratum when it is first seen to run, so that none is spent on a thread that
 * never does. The first OWN_STRATA threads have one each. Later threads share the others by name:
 * windows meet few short-lived threads, and those few must stand for all of the same name.
 */
static __always_inline __u32 stratum_of(struct thread_account *account)
{
	if (!account->call.light.stratum) {
		__u32 assigned = assigned_strata < OWN_STRATA
					 ? __sync_fetch_and_add(&assigned_strata, 1)
					 : OWN_STRATA;

		account->call.light.stratum =
			1 + (assigned < OWN_STRATA
				     ? assigned
				     : OWN_STRATA + account->comm_hash % (STRATA - OWN_STRATA));
	}
	return account->call.light.stratum % STRATA;
}

/* The kernel counts each task's reads and writes for /proc/PID/io. */
static __always_inline __u64 file_calls_of(struct task_struct *task, bool writes)
{
	if (!bpf_core_field_exists(task->ioac.syscr))
		return 0;
	return writes ? task->ioac.syscw : task->ioac.syscr;
}

/* run_delay grows only when the task gets a CPU, so the wait that is under way is added. */
static __always_inline __u64 all_queued_ns(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->sched_info.run_delay))
		return 0;

	__s64 under_way_ns = task->__state || task->on_cpu ? 0 : queued_ns(task);

	return task->sched_info.run_delay + (under_way_ns > 0 ? under_way_ns : 0);
}

static __always_inline struct thread_counters counters_of(struct task_struct *task)
{
	return (struct thread_counters){ task->se.sum_exec_runtime,
					 all_queued_ns(task),
					 task->nvcsw,
					 { file_calls_of(task, false), file_calls_of(task, true) },
					 task->min_flt };
}

static __always_inline enum off_cpu_state off_cpu_state_of(struct task_struct *task)
{
	if (task->__state)
		return OFF_CPU_ASLEEP;
	return is_throttled(task) ? OFF_CPU_THROTTLED : OFF_CPU_QUEUED;
}

/* From now on the thread's time counts. `group` is as in struct call. */
static __always_inline struct thread_account *open_account(struct task_struct *task, __u64 group)
{
	struct thread_account *account =
		bpf_task_storage_get(&accounts, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!account) {
		atomic_add(status.lost, 1);
		return NULL;
	}
	bpf_core_read(&account->comm_hash, sizeof(account->comm_hash), &task->comm);
	account->comm_hash = mix(0, account->comm_hash) >> 32;
	account->counted = counters_of(task);
	account->call.group = group;
	account->call.wait_row_id = group == GROUP_HELD ? 0 : ROW_OUTSIDE;
	account->is_off_cpu = false;
	account->last_ran_ns = account->accounted_ns = bpf_ktime_get_ns();
	if (task->exit_state)
		account->ended_ns = account->accounted_ns;
	return account;
}

/*
 * Notes in the account which row the thread is waiting in, if it is in a call. `user` is an enum
 * scratch_user.
 */
static __always_inline void locate(struct thread_account *account, struct task_struct *task,
				   __u32 user)
{
	struct call *call = &account->call;
	__u64 id = call->group == GROUP_HELD ? 0 : pending_call(task);

	if (id)
		find_underway_row(call, task, id, user);
	call->wait_row_id = id ? call->record : call->group == GROUP_HELD ? 0 : ROW_OUTSIDE;
	call->wait_flags = id ? sleep_flags(task, call, id, user) : outside_flags(task);
	account->is_dequeued = quota_dequeues() && is_throttled(task);
}

/*
 * Adds to its stratum's totals what an active thread has done since `accounted_ns`. The kernel does
 * not count time asleep, so that is the elapsed time less the time on a CPU and on a run queue.
 * Returns it.
 */
static __always_inline __s64 account_active(struct thread_account *account,
					    struct task_struct *task, __u64 now)
{
	struct stratum_totals *totals = &stratum_totals[stratum_of(account)];
	struct thread_counters counters = counters_of(task), *before = &account->counted;
	__s64 on_cpu_ns = counters.on_cpu_ns - before->on_cpu_ns;
	__s64 queued_ns = counters.queued_ns - before->queued_ns;
	__s64 asleep_ns = now - account->accounted_ns - on_cpu_ns - queued_ns;

	/*
	 * The kernel adds to a running thread's CPU time only at ticks. For a thread that cannot
	 * have slept, what is left over is that lag.
	 */
	if (counters.sleeps == before->sleeps &&
	    !(account->is_off_cpu && off_cpu_of(account)->light.state == OFF_CPU_ASLEEP) &&
	    !task->__state)
		asleep_ns = 0;
	/* CPU time that shows after the thread has ended was first counted as sleep. */
	if (account->accounted_ns == account->ended_ns)
		asleep_ns = -(on_cpu_ns < account->doubtful_ns ? on_cpu_ns : account->doubtful_ns);
	atomic_add(totals->grown.on_cpu_ns, on_cpu_ns);
	atomic_add(totals->grown.queued_ns, queued_ns);
	atomic_add(totals->grown.sleeps, counters.sleeps - before->sleeps);
	if (counters.minor_faults != before->minor_faults)
		atomic_add(totals->grown.minor_faults,
			   counters.minor_faults - before->minor_faults);
	for (int writes = 0; writes < 2; writes++)
		atomic_add(totals->grown.file_calls[writes],
			   counters.file_calls[writes] - before->file_calls[writes]);
	atomic_add(totals->active_ns[0], asleep_ns);
	atomic_add(totals->active_ns[1], queued_ns);
	*before = counters;
	account->last_ran_ns = (account->accounted_ns + now) / 2;
	account->accounted_ns = now;
	account->is_off_cpu = false;
	return asleep_ns;
}
