/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Whether a runnable thread is held back by the CPU quota of its cgroup, or of one above that. */
#pragma once

#include "bpf/maps.h"

#define NO_QUOTA (-1)
#define MAX_QUOTA_DEPTH 16

/* It is global, so that its loop is verified once. */
__noinline __u64 sum_throttled_ns(__u64 address)
{
	struct task_group *group = (void *)address;
	__u64 ns = 0;

	if (!bpf_core_field_exists(group->cfs_bandwidth.throttled_time))
		return 0;
	for (int depth = 0; depth < MAX_QUOTA_DEPTH && group; depth++) {
		if (BPF_CORE_READ(group, cfs_bandwidth.hierarchical_quota) == NO_QUOTA)
			break;
		ns += BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
		group = BPF_CORE_READ(group, parent);
	}
	return ns;
}

/*
 * A clock that unthrottle_cfs_rq() moves on by the length of each spell that it ends, on whichever
 * CPU. It is 0 for a task without a quota, and at least 1 for any other.
 */
static __always_inline __u64 quota_clock(struct task_struct *task)
{
	if (!bpf_core_field_exists(((struct task_group *)0)->cfs_bandwidth.throttled_time))
		return 0;

	struct task_group *group = task->sched_task_group;

	/* The root's field says nothing until some cgroup has been given a quota. */
	if (likely(group->cfs_bandwidth.hierarchical_quota == NO_QUOTA || !group->parent))
		return 0;
	return 1 + sum_throttled_ns((__u64)BPF_CORE_READ(task, sched_task_group));
}

/* The spells that have ended since quota_clock() gave `mark`. */
static __always_inline __u64 throttled_since_ns(struct task_struct *task, __u64 mark)
{
	__u64 clock = mark ? quota_clock(task) : 0;

	return clock > mark ? clock - mark : 0;
}

static __always_inline bool is_throttled(struct task_struct *task)
{
	return bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count) &&
	       task->se.cfs_rq->throttle_count;
}
