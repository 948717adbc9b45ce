/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The search for live inflight_table whose requests are over. bpf/inflight_table.h says why there
 * are any. */
#pragma once

#include "bpf/uring/inflight.h"
#include "bpf/core/members.h"

#define MAX_CACHED_REQUESTS 65536
#define MAX_SWEEP_STEPS 262144 /* through all caches together */
#define WALKED_RINGS 256

__u64 walked_rings[WALKED_RINGS]; /* each plus the epoch in which it was */

struct sweep {
	__u64 node;
	__u32 epoch;
	__u32 steps;
	__u32 any; /* a ring has overflowed, so not only quiet requests may be over */
	__u32 cqe_skips_left;
	__u32 closing;
};

static __always_inline bool is_suspect(const struct inflight *inflight, __u64 tag,
				       const struct sweep *sweep)
{
	return tag & TAG_LIVE && (__s32)(sweep->epoch - inflight->epoch) > 0 &&
	       (inflight->skips_cqe || sweep->any);
}

/*
 * The ring's threads change the list meanwhile, but each request that the walk meets was in it
 * after the sweep began. So it is over, if its inflight is older than that.
 */
static long reap_cached(__u32 step, struct sweep *sweep)
{
	struct io_wq_work_node *node = (void *)sweep->node;

	if (!node || ++sweep->steps > MAX_SWEEP_STEPS)
		return 1;
	__u32 index = search_inflight(listed_request(node), false);
	struct inflight *inflight = inflight_at(index);
	__u64 tag = inflight ? inflight->tag : 0;

	if (inflight && is_suspect(inflight, tag, sweep))
		reap_request(index, tag, FOUND_CACHED);
	sweep->node = (__u64)BPF_CORE_READ(node, next);
	return 0;
}

__noinline int walk_caches(__u64 address, struct sweep *shared)
{
	struct io_ring_ctx *ring = (void *)address;

	if (!shared)
		return 0;
	struct sweep sweep = *shared;

	sweep.node = (__u64)BPF_CORE_READ(ring, submit_state.free_list.next);
	bpf_loop(MAX_CACHED_REQUESTS, reap_cached, &sweep, 0);
	if (bpf_core_field_exists(ring->locked_free_list)) {
		sweep.node = (__u64)BPF_CORE_READ(ring, locked_free_list.first);
		bpf_loop(MAX_CACHED_REQUESTS, reap_cached, &sweep, 0);
	}
	shared->steps = sweep.steps;
	return 0;
}

/* A ring that was closed frees its cache, and takes a moment to cancel what was waiting. */
static __always_inline bool is_abandoned(struct inflight *inflight, __u64 tag)
{
	struct io_kiocb *request = tagged_request(tag);
	__u64 now = bpf_ktime_get_ns();

	inflight->closed_ns = inflight->closed_ns ?: now;
	bool may_wait = inflight->route || inflight->chained ||
			inflight->opcode == IORING_OP_POLL_ADD ||
			inflight->opcode == IORING_OP_TIMEOUT;

	return !may_wait || now - inflight->closed_ns >= CLOSING_NS ||
	       (__u64)BPF_CORE_READ(request, ctx) >> 48 == POISON_TOP;
}

__noinline int sweep_request(__u32 index, struct sweep *sweep)
{
	struct inflight *inflight = inflight_at(index);
	__u64 tag = inflight ? inflight->tag : 0;

	if (!inflight || !sweep)
		return 0;
	struct io_ring_ctx *ring = (void *)inflight->ring;
	__u64 *walked = &walked_rings[first_probe(inflight->ring) % WALKED_RINGS];

	if (is_suspect(inflight, tag, sweep) && *walked != inflight->ring + sweep->epoch) {
		*walked = inflight->ring + sweep->epoch;
		walk_caches(inflight->ring, sweep);
	}
	if (inflight->tag == tag && is_suspect(inflight, tag, sweep) &&
	    BPF_CORE_READ(ring, refs.percpu_count_ptr) & PERCPU_REF_DEAD) {
		if (is_abandoned(inflight, tag)) {
			reap_request(index, tag, FOUND_ABANDONED);
			/* Should a completion still come, it is not that of another request. */
			if (inflight->tag == (tag & ~TAG_LIVE))
				inflight->ring = 0;
		} else {
			sweep->closing = true;
		}
	}
	sweep->cqe_skips_left |= inflight->tag & TAG_LIVE && inflight->skips_cqe;
	return 0;
}

static long visit_request(__u32 index, struct sweep *sweep)
{
	struct inflight *inflight = inflight_at(index);

	if (inflight && inflight->tag & TAG_LIVE)
		sweep_request(index, sweep);
	return 0;
}

/* Returns whether a closed ring needs another look. It is global, so that it is verified once. */
__noinline int sweep_inflight(void)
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
static __always_inline int sweep_if_ours(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return ((task->io_uring && thread_of(task)) || task->tgid == status.loader_tgid) &&
	       sweep_inflight();
}

/*
 * The loader runs this often. It is also on sched_process_exit and io_uring_create, which come
 * before a ring's structs are freed and used again.
 */
SEC("raw_tp")
int reap_requests(void *context)
{
	return sweep_if_ours();
}

SEC("?tp")
int sweep_at_event(void *event)
{
	sweep_if_ours();
	return KEEP_EVENT;
}
