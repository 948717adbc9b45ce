/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The table of io_uring's requests that are in flight, by the address of each struct io_kiocb.
 *
 * Two kinds of request end without a tracepoint that gives their result: one with
 * IOSQE_CQE_SKIP_SUCCESS that succeeds, and one whose completion overflows the ring. Their entries
 * stay live, and are reaped later: the result is read from the request's struct when that is used
 * again, or when bpf/uring/sweep.h finds it in the ring's cache of free structs.
 */
#pragma once

#include "bpf/core/records.h"
#include "bpf/uring/shared.h"

#define INFLIGHT_PROBES 8
#define ADDRESS_TOP (0xffULL << 56) /* what a tag has no room for */
#define POISON_TOP 0xdead /* of the pointers that io_poison_req() leaves in a freed request */

const volatile struct uring_rules uring_rules;
struct uring_status uring_status;

MAP(inflight_table, ARRAY, __u32, struct inflight, 0, BPF_F_MMAPABLE);

static __always_inline struct inflight *inflight_at(__u32 index)
{
	return bpf_map_lookup_elem(&inflight_table, &index);
}

static __always_inline __u32 first_probe(__u64 address)
{
	return address * 0x9e3779b97f4a7c15 >> (64 - INFLIGHT_BITS);
}

static __always_inline bool tag_names(__u64 tag, __u64 address)
{
	return (tag ^ address << TAG_SHIFT) < 1 << TAG_SHIFT;
}

static __always_inline struct io_kiocb *tagged_request(__u64 tag)
{
	return (void *)(tag >> TAG_SHIFT | ADDRESS_TOP);
}

/*
 * The slot of an address, by linear probing. If it has none: with `room` a free slot, and else
 * INFLIGHT_SLOTS.
 */
__noinline __u32 search_inflight(__u64 address, int room)
{
	__u32 spare = INFLIGHT_SLOTS;

	for (__u32 probe = 0; probe < INFLIGHT_PROBES; probe++) {
		__u32 index = (first_probe(address) + probe) % INFLIGHT_SLOTS;
		struct inflight *entry = inflight_at(index);
		__u64 tag = entry ? entry->tag : 0;

		if (tag_names(tag, address))
			return index;
		if (!(tag & TAG_LIVE))
			spare = index;
		if (!tag)
			break;
	}
	return room ? spare : INFLIGHT_SLOTS;
}

static __always_inline __u32 inflight_index(__u64 address, bool room)
{
	struct inflight *entry = inflight_at(first_probe(address));

	if (likely(entry && tag_names(entry->tag, address)))
		return first_probe(address);
	return search_inflight(address, room);
}

static __always_inline struct inflight *live_inflight(__u64 address)
{
	struct inflight *entry = inflight_at(inflight_index(address, false));

	return entry && entry->tag & TAG_LIVE ? entry : NULL;
}

/* Adds a result to a row's shared record, which any CPU may do. */
static __always_inline void add_to_shared(__u32 index, long result)
{
	struct record *record = record_at(row_id_of(index));

	if (record && result >= 0)
		atomic_add(record->bytes, result);
	else if (record && result >= -MAX_ERRNO)
		add_errno(record, -result);
}

/* The same as a global function, which is verified once. */
__noinline int add_request_result(__u32 index, long result)
{
	add_to_shared(index, result);
	return 0;
}

/* How a request was found to be over. */
enum finding {
	FOUND_REUSED, /* its struct is being submitted again, and all but the result is overwritten
		       */
	FOUND_CACHED, /* its struct is among the free ones, and may be reused while we read it */
	FOUND_ABANDONED /* its ring was closed */
};

/*
 * Ends the entry of a request that is known to be over, if it still has this tag, and adds the
 * result from the request's struct. If the struct no longer holds that request, the result is lost.
 */
__noinline int reap_request(__u32 index, __u64 tag, int finding)
{
	struct inflight *entry = inflight_at(index);
	struct io_kiocb *request = tagged_request(tag);

	if (!entry || !(tag & TAG_LIVE))
		return 0;
	int result = BPF_CORE_READ(request, cqe.res);
	__u32 record = entry->record;
	__u64 ring = (__u64)BPF_CORE_READ(request, ctx);
	bool intact =
		(ring == entry->ring || (finding == FOUND_ABANDONED && ring >> 48 == POISON_TOP)) &&
		(finding == FOUND_REUSED ||
		 (BPF_CORE_READ(request, cqe.user_data) == entry->user_data &&
		  BPF_CORE_READ(request, opcode) == entry->opcode));

	if ((!intact && finding == FOUND_CACHED) ||
	    __sync_val_compare_and_swap(&entry->tag, tag, tag & ~TAG_LIVE) != tag)
		return 0;
	if (intact && record)
		add_to_shared(record, result);
	else
		atomic_add(status.lost, 1);
	return 0;
}

/*
 * Claims an entry for a request, which the caller fills. Returns its slot, or INFLIGHT_SLOTS if
 * there is no room.
 */
static __always_inline __u32 begin_inflight(__u64 address)
{
	__u32 index = inflight_index(address, true);
	struct inflight *entry = inflight_at(index);

	if (unlikely(entry && entry->tag & TAG_LIVE && tag_names(entry->tag, address)))
		reap_request(index, entry->tag, FOUND_REUSED);
	__u64 tag = entry ? entry->tag : TAG_LIVE;
	__u64 live = address << TAG_SHIFT | ((tag + 2) & TAG_SERIAL) | TAG_LIVE;

	if (entry)
		entry->epoch = uring_status.epoch;
	/* Another CPU may want the same free slot. */
	if (likely(entry && !(tag & TAG_LIVE) &&
		   __sync_val_compare_and_swap(&entry->tag, tag, live) == tag))
		return index;
	atomic_add(uring_status.unfollowed, 1);
	return INFLIGHT_SLOTS;
}

static __always_inline __u64 listed_request(const struct io_wq_work_node *node)
{
	return (__u64)node - bpf_core_field_offset(((struct io_kiocb *)0)->comp_list);
}

/* Only the low half of the flags is as wide on every kernel. */
static __always_inline __u32 request_flags(struct io_kiocb *request)
{
	__u32 flags;

	bpf_core_read(&flags, sizeof(flags), &request->flags);
	return flags;
}

/*
 * Reaps a request that skipped its CQE, if it has just ended. The ring's lock is held. Left in the
 * cache, its struct could become the notification of a zero-copy send, which overwrites the result
 * and passes no tracepoint.
 */
__noinline int reap_if_just_over(__u32 index)
{
	struct inflight *entry = inflight_at(index);
	__u64 tag = entry ? entry->tag : 0;

	if (!entry || !(tag & TAG_LIVE) || !entry->skips_cqe)
		return 0;
	struct io_ring_ctx *ring = (void *)entry->ring;
	struct io_kiocb *request = tagged_request(tag);

	if (listed_request(BPF_CORE_READ(ring, submit_state.free_list.next)) == (__u64)request ||
	    (BPF_CORE_READ(ring, submit_state.compl_reqs.first) &&
	     listed_request(BPF_CORE_READ(ring, submit_state.compl_reqs.last)) == (__u64)request &&
	     request_flags(request) & IOSQE_CQE_SKIP_SUCCESS))
		reap_request(index, tag, FOUND_CACHED);
	return 0;
}

/* An SQPOLL thread has the same flag, and no struct io_worker. */
static __always_inline bool is_ring_worker(struct task_struct *task)
{
	return task->flags & PF_IO_WORKER && task->worker_private;
}

/* The row of the request that a thread of the target may be working on, or 0. */
static __always_inline __u32 sampled_request(const struct cpu_state *cpu, struct task_struct *task)
{
	if (!uring_rules.followed || !uring_status.submitted)
		return 0;
	if (!is_ring_worker(task))
		return row_id_of(cpu->uring.request_record);
	__u64 work = (__u64)BPF_CORE_READ((struct io_worker *)task->worker_private, cur_work);
	struct inflight *entry = inflight_at(
		search_inflight(work - bpf_core_field_offset(((struct io_kiocb *)0)->work), false));

	return entry ? row_id_of(entry->record) : 0;
}

static __always_inline void uring_sample_taken(const struct cpu_state *cpu,
					       struct task_struct *task, struct sample_event *event)
{
	event->request = event->flags & STACK_IN_USER ? 0 : sampled_request(cpu, task);
}
