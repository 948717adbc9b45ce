/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The sweep: a search of the table for live entries whose requests are over. bpf/uring/inflight.h
 * says why there are any. Such a request's struct is in its ring's cache of free ones, unless the
 * ring was closed.
 */
#pragma once

#include "bpf/uring/inflight.h"
#include "bpf/core/members.h"

#define MAX_CACHED_REQUESTS 65536
#define MAX_SWEEP_STEPS 262144 /* through all caches together */
#define WALKED_RINGS 256

__u64 walked_rings[WALKED_RINGS]; /* a ring's address plus the epoch in which its caches were walked
				   */

struct sweep {
	__u64 node;
	__u32 epoch;
	__u32 steps;
	__u32 any; /* a ring has overflowed, so not only requests that skip their CQEs may be over
		    */
	__u32 cqe_skips_left;
	__u32 closing;
};

static __always_inline bool is_suspect(const struct inflight *entry, __u64 tag,
				       const struct sweep *sweep)
{
	return tag & TAG_LIVE && (__s32)(sweep->epoch - entry->epoch) > 0 &&
	       (entry->skips_cqe || sweep->any);
}

/*
 * One step through a ring's cache. The ring's threads change the list meanwhile, but each struct
 * that the walk meets was free at some time after the sweep began. So its request is over, if the
 * entry is older than the sweep.
 */
static long reap_cached(__u32 step, struct sweep *sweep)
{
	struct io_wq_work_node *node = (void *)sweep->node;

	if (!node || ++sweep->steps > MAX_SWEEP_STEPS)
		return 1;
	__u32 index = search_inflight(listed_request(node), false);
	struct inflight *entry = inflight_at(index);
	__u64 tag = entry ? entry->tag : 0;

	if (entry && is_suspect(entry, tag, sweep))
		reap_request(index, tag, FOUND_CACHED);
	sweep->node = (__u64)BPF_CORE_READ(node, next);
	return 0;
}

static __always_inline void walk_caches(__u64 address, struct sweep *shared)
{
	struct io_ring_ctx *ring = (void *)address;
	struct sweep sweep = *shared;

	sweep.node = (__u64)BPF_CORE_READ(ring, submit_state.free_list.next);
	bpf_loop(MAX_CACHED_REQUESTS, reap_cached, &sweep, 0);
	if (bpf_core_field_exists(ring->locked_free_list)) {
		sweep.node = (__u64)BPF_CORE_READ(ring, locked_free_list.first);
		bpf_loop(MAX_CACHED_REQUESTS, reap_cached, &sweep, 0);
	}
	shared->steps = sweep.steps;
}

/*
 * Whether a request of a closed ring is over. The ring takes a moment to cancel requests that wait,
 * and then frees their structs.
 */
static __always_inline bool is_abandoned(struct inflight *entry, __u64 tag)
{
	struct io_kiocb *request = tagged_request(tag);
	__u64 now = bpf_ktime_get_ns();

	entry->closed_ns = entry->closed_ns ?: now;
	bool may_wait = entry->route || entry->chained || entry->opcode == IORING_OP_POLL_ADD ||
			entry->opcode == IORING_OP_TIMEOUT;

	return !may_wait || now - entry->closed_ns >= CLOSING_NS ||
	       (__u64)BPF_CORE_READ(request, ctx) >> 48 == POISON_TOP;
}

/* It is global, so that it is verified once. */
__noinline int sweep_request(__u32 index, struct sweep *sweep)
{
	struct inflight *entry = inflight_at(index);
	__u64 tag = entry ? entry->tag : 0;

	if (!entry || !sweep)
		return 0;
	struct io_ring_ctx *ring = (void *)entry->ring;
	__u64 *walked = &walked_rings[first_probe(entry->ring) % WALKED_RINGS];

	if (is_suspect(entry, tag, sweep) && *walked != entry->ring + sweep->epoch) {
		*walked = entry->ring + sweep->epoch;
		walk_caches(entry->ring, sweep);
	}
	if (entry->tag == tag && is_suspect(entry, tag, sweep) &&
	    BPF_CORE_READ(ring, refs.percpu_count_ptr) & PERCPU_REF_DEAD) {
		if (is_abandoned(entry, tag)) {
			reap_request(index, tag, FOUND_ABANDONED);
			/* Should a completion still come, it is not that of another request. */
			if (entry->tag == (tag & ~TAG_LIVE))
				entry->ring = 0;
		} else {
			sweep->closing = true;
		}
	}
	sweep->cqe_skips_left |= entry->tag & TAG_LIVE && entry->skips_cqe;
	return 0;
}

static long visit_request(__u32 index, struct sweep *sweep)
{
	struct inflight *entry = inflight_at(index);

	if (entry && entry->tag & TAG_LIVE)
		sweep_request(index, sweep);
	return 0;
}

/* Returns whether a closed ring needs another look. */
static __always_inline bool sweep_inflight(void)
{
	struct sweep sweep = { .any = uring_status.overflows };

	if (!sweep.any && !uring_status.has_cqe_skips)
		return false;
	uring_status.has_cqe_skips = false;
	sweep.epoch = __sync_fetch_and_add(&uring_status.epoch, 1) + 1;
	bpf_loop(INFLIGHT_SLOTS, visit_request, &sweep, 0);
	if (sweep.cqe_skips_left)
		uring_status.has_cqe_skips = true;
	return sweep.closing;
}

/* A sweep is long, so no bystander makes one. */
static __always_inline bool is_ours(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return (task->io_uring && thread_of(task)) || task->tgid == status.loader_tgid;
}

/* A kernel thread frees the structs of a closed ring, while its process may go on. */
static __always_inline bool frees_ring(struct work_struct *work)
{
	return bpf_get_current_task_btf()->flags & PF_KTHREAD && uring_status.exit_work &&
	       (__u64)BPF_CORE_READ(work, func) == uring_status.exit_work;
}

/*
 * The loader runs this often. It is also on sched_process_exit, io_uring_create and
 * workqueue_execute_start, which come before a ring's structs are freed and used again.
 */
SEC("?raw_tp")
int reap_requests(__u64 *arguments)
{
	return uring_status.submitted && (frees_ring((void *)arguments[0]) || is_ours()) &&
	       sweep_inflight();
}

SEC("?tp")
int sweep_at_event(void *event)
{
	if (is_ours())
		sweep_inflight();
	return KEEP_EVENT;
}
