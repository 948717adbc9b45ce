/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Under --light, each thread of the target has a ledger, which a census brings up to date from the
 * kernel's own counters. The time from one census to the next is a stretch.
 *
 * A thread that has not run in a stretch has spent all of it where it was last seen. Any other is
 * restless: the counters give how long it slept and how long it was queued, but not in which call.
 * That is sampled, by the census itself and by glimpses of the scheduler's tracepoints.
 */
#pragma once

#include "bpf/waits.h"

#define OWN_LANES 48

struct ledger {
	__u64 settled_ns; /* 0 while the thread is no target */
	struct thread_counters counted;
	__u64 stirred_ns; /* about when it last left a CPU */
	__u64 left_ns;	  /* exactly that, if it was in a glimpse */
	__u64 quota_mark;
	__u64 ended_ns;
	__u64 doubtful_ns; /* of the sleep in its last stretch, what may prove to be CPU time */
	__u64 busy;	   /* a program is settling it */
	struct call call;  /* only its group, its lane, and the row of its wait are kept */
	/* The start of a sleep_event: where it rests. Its `ns` has not been sent yet. */
	__u64 rest[UNENDED_SLEEP_BYTES / sizeof(__u64)];
	__u32 rests;
	__u32 has_stack; /* `rest` has its frames, if it needs any */
	__u64 kin;	 /* a hash of the name that it began with */
};

MAP(ledgers, TASK_STORAGE, int, struct ledger, 0, BPF_F_NO_PREALLOC);

const volatile bool has_windows;

struct lane_totals lane_totals[LANE_COUNT];
struct census_orders census_orders;

static __always_inline struct ledger *ledger_of(struct task_struct *task)
{
	return task->bpf_storage ? bpf_task_storage_get(&ledgers, task, 0, 0) : NULL;
}

static __always_inline struct sleep_event *rest_of(struct ledger *ledger)
{
	return (struct sleep_event *)ledger->rest;
}

/*
 * A thread gets its lane when it is first seen to run, so that none is spent on one that never
 * does. The first have one each. The others share by the name that they began with: windows meet
 * few of those that come and go, and these must stand for the rest.
 */
static __always_inline __u32 lane_of(struct ledger *ledger)
{
	if (!ledger->call.lane) {
		__u32 dealt = status.dealt_lanes < OWN_LANES
				      ? __sync_fetch_and_add(&status.dealt_lanes, 1)
				      : OWN_LANES;

		ledger->call.lane =
			1 + (dealt < OWN_LANES
				     ? dealt
				     : OWN_LANES + ledger->kin % (LANE_COUNT - OWN_LANES));
	}
	return ledger->call.lane % LANE_COUNT;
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
					 { file_calls_of(task, false),
					   file_calls_of(task, true) } };
}

static __always_inline enum absence absence_of(struct task_struct *task)
{
	if (task->__state)
		return ABSENT_ASLEEP;
	return is_throttled(task) ? ABSENT_THROTTLED : ABSENT_QUEUED;
}

/* From now on the thread's time counts. `group` is as in struct call. */
static __always_inline struct ledger *open_ledger(struct task_struct *task, __u64 group)
{
	struct ledger *ledger =
		bpf_task_storage_get(&ledgers, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!ledger) {
		atomic_add(status.lost, 1);
		return NULL;
	}
	bpf_core_read(&ledger->kin, sizeof(ledger->kin), &task->comm);
	ledger->kin = mix(0, ledger->kin) >> 32;
	ledger->counted = counters_of(task);
	ledger->call.group = group;
	ledger->rests = false;
	ledger->stirred_ns = ledger->settled_ns = bpf_ktime_get_ns();
	if (task->exit_state)
		ledger->ended_ns = ledger->settled_ns;
	return ledger;
}

/* Notes the row in which a thread is absent, or none. `user` is an enum scratch_user. */
static __always_inline void locate(struct ledger *ledger, struct task_struct *task, __u32 user)
{
	struct call *call = &ledger->call;
	__u64 id = call->group == GROUP_HELD ? 0 : pending_call(task);

	if (id)
		find_underway_row(call, task, id, user);
	call->wait_home = id ? call->record : 0;
	call->wait_flags = id ? sleep_flags(task, id) : 0;
}

/* Adds the stretch until `now` of a thread that has run in it. Returns how long that slept. */
static __always_inline __s64 settle_restless(struct ledger *ledger, struct task_struct *task,
					     __u64 now)
{
	struct lane_totals *totals = &lane_totals[lane_of(ledger)];
	struct thread_counters counters = counters_of(task), *before = &ledger->counted;
	__s64 on_cpu_ns = counters.on_cpu_ns - before->on_cpu_ns;
	__s64 queued_ns = counters.queued_ns - before->queued_ns;
	__s64 asleep_ns = now - ledger->settled_ns - on_cpu_ns - queued_ns;

	/* The kernel adds to a running thread's CPU time only at ticks, so that may lag. */
	if (counters.sleeps == before->sleeps &&
	    !(ledger->rests && rest_of(ledger)->absence == ABSENT_ASLEEP) && !task->__state)
		asleep_ns = 0;
	if (ledger->settled_ns == ledger->ended_ns)
		asleep_ns = -(on_cpu_ns < ledger->doubtful_ns ? on_cpu_ns : ledger->doubtful_ns);
	atomic_add(totals->grown.on_cpu_ns, on_cpu_ns);
	atomic_add(totals->grown.queued_ns, queued_ns);
	atomic_add(totals->grown.sleeps, counters.sleeps - before->sleeps);
	for (int writes = 0; writes < 2; writes++)
		atomic_add(totals->grown.file_calls[writes],
			   counters.file_calls[writes] - before->file_calls[writes]);
	atomic_add(totals->restless_ns[0], asleep_ns);
	atomic_add(totals->restless_ns[1], queued_ns);
	*before = counters;
	ledger->stirred_ns = (ledger->settled_ns + now) / 2;
	ledger->settled_ns = now;
	ledger->rests = false;
	return asleep_ns;
}
