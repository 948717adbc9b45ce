/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The glimpses of --light: short times for which these programs are on the scheduler's tracepoints,
 * to see how the absence of restless threads divides among the rows. A census opens and ends each.
 */
#pragma once

#include "bpf/ledger.h"

/* The budget for samples of sleeps refills so many times more slowly than without --light. */
#define THRIFT 8

MAP(glimpsed, HASH, struct glimpse_key, __u64, 0, 0);

/*
 * Returns how much of an absence from `from_ns` until now counts. All but the first stretch of a
 * long one is in the ledger already, and what lies before the glimpse was not watched.
 */
static __always_inline __s64 restless_part_ns(__u64 from_ns, __u64 now)
{
	__u64 opened_ns = census_orders.opened_ns;
	__u64 until_ns = from_ns + census_orders.stretch_ns;

	return (now < until_ns ? now : until_ns) - (from_ns > opened_ns ? from_ns : opened_ns);
}

/* When the thread's present absence began. */
static __always_inline __u64 absent_since_ns(const struct ledger *ledger)
{
	if (ledger->left_ns >= census_orders.opened_ns)
		return ledger->left_ns;
	return ledger->stirred_ns < census_orders.opened_ns ? ledger->stirred_ns
							    : census_orders.opened_ns;
}

static __noinline void add_glimpsed(struct ledger *ledger, __u32 home, enum absence absence,
				    __s64 ns)
{
	if (ns <= 0)
		return;

	struct glimpse_key key = { home, lane_of(ledger), absence };
	__u64 *sum = bpf_map_lookup_elem(&glimpsed, &key);

	if (sum)
		atomic_add(*sum, ns);
	else if (bpf_map_update_elem(&glimpsed, &key, &ns, BPF_ANY))
		atomic_add(status.lost, 1);
}

static __always_inline struct ledger *glimpsed_ledger(struct task_struct *task)
{
	struct ledger *ledger = census_orders.glimpsing ? ledger_of(task) : NULL;

	return ledger && ledger->settled_ns && !ledger->ended_ns ? ledger : NULL;
}

static __always_inline void glimpse_arrival(struct ledger *ledger, struct task_struct *task,
					    bool after_loader, __u64 now)
{
	__s64 ns = restless_part_ns(now - queued_ns(task), now);
	bool throttled = 2 * throttled_since_ns(task, ledger->quota_mark) > ns;

	/* A wait for the loader is ours, and no call's. */
	add_glimpsed(ledger, after_loader ? 0 : ledger->call.wait_home,
		     throttled ? ABSENT_THROTTLED : ABSENT_QUEUED, ns);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(glimpse_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct cpu_state *cpu = only_value(&cpus);
	struct ledger *leaving = glimpsed_ledger(prev), *coming = glimpsed_ledger(next);
	__u64 now = 0;

	if (!cpu)
		return 0;
	if (leaving) {
		now = leaving->left_ns = bpf_ktime_get_ns();
		if (preempt || !prev->__state)
			leaving->quota_mark = quota_clock(prev);
		locate(leaving, prev, SCRATCH_SWITCH);
	}
	if (coming) {
		cpu->glimpsed_turns++;
		glimpse_arrival(coming, next, prev->tgid == status.loader_tgid,
				now ?: bpf_ktime_get_ns());
	} else if (!now) {
		cpu->turns += census_orders.glimpsing;
	}
	return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(glimpse_waking, struct task_struct *task)
{
	struct ledger *ledger = glimpsed_ledger(task);
	struct cpu_state *cpu = only_value(&cpus);

	if (!ledger || !cpu || task->on_cpu)
		return 0;

	__u64 now = bpf_ktime_get_ns();
	__s64 ns = restless_part_ns(absent_since_ns(ledger), now);

	ledger->quota_mark = quota_clock(task);
	add_glimpsed(ledger, ledger->call.wait_home, ABSENT_ASLEEP, ns);
	if (ns <= 0 || !ledger->call.wait_home)
		return 0;

	__u64 period_ns = draw_sleep(cpu, &ledger->call, ns, now / THRIFT);
	struct sleep_event *event =
		period_ns ? describe_sleep(task, &ledger->call, ns, false) : NULL;

	if (!event)
		return 0;
	describe_waker(ctx, cpu, event);
	event->waker_is_target = glimpsed_ledger(bpf_get_current_task_btf()) != NULL;
	event->sighting = SEEN_IN_GLIMPSE;
	event->absence = ABSENT_ASLEEP;
	send_sleep(event, period_ns);
	return 0;
}

/* Adds the absence that is under way as a glimpse ends. */
static __always_inline void glimpse_unended(struct ledger *ledger, struct task_struct *task,
					    enum absence absence, __u64 now)
{
	__u64 since_ns = absence == ABSENT_ASLEEP ? absent_since_ns(ledger) : now - queued_ns(task);

	add_glimpsed(ledger, ledger->call.wait_home, absence, restless_part_ns(since_ns, now));
	ledger->left_ns = now;
}
