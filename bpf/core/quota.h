/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Whether a runnable thread is held back by the CPU quota of its cgroup, or of one above that. */
#pragma once

#include "bpf/core/maps.h"

#define NO_QUOTA (~0ULL)
#define MAX_QUOTA_DEPTH 12

/*
 * A clock that unthrottle_cfs_rq() moves on by the length of each spell that it ends, on whichever
 * CPU. It is 0 for a task without a quota, and at least 1 for any other. `hierarchical_quota` would
 * spare the walk, but Linux 6.1 leaves it unset under cgroup v2.
 */
static __always_inline __u64 quota_clock(struct task_struct *task)
{
	if (!bpf_core_field_exists(((struct task_group *)0)->cfs_bandwidth.throttled_time))
		return 0;

	struct task_group *group = task->sched_task_group;
	__u64 clock = 0;

#pragma nounroll
	for (int depth = 0; depth < MAX_QUOTA_DEPTH && group->parent; depth++) {
		if (group->cfs_bandwidth.quota != NO_QUOTA)
			clock += 1 + group->cfs_bandwidth.throttled_time;
		group = group->parent;
	}
	return clock;
}

/* The spells that have ended since quota_clock() gave `mark`. */
static __always_inline __u64 throttled_since_ns(struct task_struct *task, __u64 mark)
{
	__u64 clock = mark ? quota_clock(task) : 0;

	return clock > mark ? clock - mark : 0;
}

/* From Linux 6.18 a quota lets a task run on until it returns to user code, and then dequeues it.
 */
static __always_inline bool quota_dequeues(void)
{
	return bpf_core_field_exists(((struct task_struct *)0)->throttled);
}

static __always_inline bool is_throttled(struct task_struct *task)
{
	if (quota_dequeues())
		return task->throttled;
	return bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count) &&
	       task->se.cfs_rq->throttle_count;
}

struct spent_quota spent_quotas[QUOTA_SLOTS];

/*
 * Tells the loader of the quota that has held a task back. Of several above it, that is taken to be
 * the one that has throttled the longest. It is global, so that it is verified once.
 */
__noinline int note_quota(__u64 task, __u64 held_ns)
{
	if (!bpf_core_field_exists(((struct task_group *)0)->cfs_bandwidth.throttled_time))
		return 0;

	struct task_group *group = BPF_CORE_READ((struct task_struct *)task, sched_task_group);
	struct task_group *found = NULL;
	__u64 longest_ns = 0;

#pragma nounroll
	for (int depth = 0; depth < MAX_QUOTA_DEPTH && BPF_CORE_READ(group, parent); depth++) {
		__u64 ns = 1 + BPF_CORE_READ(group, cfs_bandwidth.throttled_time);

		if (BPF_CORE_READ(group, cfs_bandwidth.quota) != NO_QUOTA && ns > longest_ns) {
			longest_ns = ns;
			found = group;
		}
		group = BPF_CORE_READ(group, parent);
	}
	if (!found || BPF_CORE_READ(found, css.cgroup, root, hierarchy_id))
		return 0;

	__u64 id = BPF_CORE_READ(found, css.cgroup, kn, id), index = id % QUOTA_SLOTS;

	barrier_var(index);
	if (index >= QUOTA_SLOTS)
		return 0;

	struct spent_quota *slot = &spent_quotas[index];

	if (slot->cgroup_id && slot->cgroup_id != id)
		return 0;
	slot->thousandths = 1000 * BPF_CORE_READ(found, cfs_bandwidth.quota) /
			    (__u64)BPF_CORE_READ(found, cfs_bandwidth.period);
	atomic_add(slot->held_ns, held_ns);
	slot->cgroup_id = id;
	return 0;
}
