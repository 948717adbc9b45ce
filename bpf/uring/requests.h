/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs on io_uring's tracepoints. A request is counted in a row, as a call is. */
#pragma once

#include "bpf/uring/sweep.h"
#include "bpf/core/switches.h"
#include "bpf/core/variants.h"
#include "bpf/groups/groups.h"

#define FILE_SLOT_FLAGS 7UL

/*
 * All but the last completion of a multishot request name no request, only its ring and its user
 * data. `multishots` leads from those two to the request's address.
 */
struct alias {
	__u64 ring;
	__u64 user_data;
};

MAP(multishots, LRU_HASH, struct alias, __u64, 0, 0);

static __always_inline bool runs_target(const struct cpu_state *cpu)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (likely(knows(cpu, task)))
		return cpu->traced;
	return control.counting && thread_of(task) && !outside_cgroup(task);
}

static __always_inline __u64 registered_file(struct io_ring_ctx *ring, __u32 slot)
{
	struct io_rsrc_node *node;

	if (bpf_core_field_exists(ring->file_table.files)) {
		struct io_fixed_file *files = BPF_CORE_READ(ring, file_table.files);

		return slot < BPF_CORE_READ(ring, nr_user_files)
			       ? BPF_CORE_READ(files + slot, file_ptr) & ~FILE_SLOT_FLAGS
			       : 0;
	}
	if (!bpf_core_field_exists(ring->file_table.data.nodes) ||
	    slot >= BPF_CORE_READ(ring, file_table.data.nr))
		return 0;
	bpf_probe_read_kernel(&node, sizeof(node),
			      BPF_CORE_READ(ring, file_table.data.nodes) + slot);
	return BPF_CORE_READ(node, file_ptr) & ~FILE_SLOT_FLAGS;
}

/*
 * A request's file. At submission the kernel has not looked it up yet, so we do. Later the
 * descriptor has been overwritten, and the file is there.
 */
__noinline __u64 request_file(__u64 address, int user)
{
	struct io_kiocb *request = (void *)address;
	__u32 fd = BPF_CORE_READ(request, cqe.fd);

	if (!uring_rules.takes_file[(__u8)BPF_CORE_READ(request, opcode)])
		return 0;
	if (user != SCRATCH_SUBMIT)
		return (__u64)BPF_CORE_READ(request, file);
	if (request_flags(request) & IOSQE_FIXED_FILE)
		return registered_file(BPF_CORE_READ(request, ctx), fd);
	return (__u64)file_at(bpf_get_current_task_btf(), fd);
}

static __always_inline __u64 request_group(__u64 address, __u32 user)
{
	if (!groups_by(~0U))
		return GROUP_NONE;

	struct task_struct *task = bpf_get_current_task_btf();

	if (!groups_by(CALL_KEYS))
		return task_group(task);

	struct subject *subject = blank_subject(user);

	if (subject && groups_by(KIND_KEYS | KEY(BY_PEER)))
		subject->file = request_file(address, user);
	return subject_group(address_of(task), task_group(task), user);
}

/* The record that this CPU should count a submission in. */
static __always_inline __u32 submission_record(struct cpu_state *cpu, __u64 id, __u64 group)
{
	struct cached_row *row = &cpu->uring.rows[(id + 37 * group) % CACHED_REQUESTS];

	if (likely(row->call == id && row->group == group))
		return row->record;
	__u32 index = local_record(
		cpu, row_record(bpf_get_current_task_btf(), id, group, SCRATCH_SUBMIT), true);

	if (is_private(index))
		*row = (struct cached_row){ id, group, index };
	return index;
}

/* Counts a request, and returns how many its latency will stand for. With 0 it is not timed. */
static __always_inline __u32 count_submission(__u32 index)
{
	struct record *record = record_at(index);

	if (!record)
		return 0;
	if (unlikely(!is_private(index))) {
		atomic_add(record->calls, 1);
		return 1;
	}
	record->calls++;
	return likely(--record->countdown > 0) ? 0 : draw_next_gap(record);
}

static __always_inline void reap_last_cqe_skip(struct cpu_state *cpu)
{
	if (unlikely(cpu->uring.last_cqe_skip))
		reap_if_just_over(cpu->uring.last_cqe_skip - 1);
}

static __always_inline void name_multishot(struct io_kiocb *request)
{
	struct alias alias = { address_of(request->ctx), request->cqe.user_data };
	__u64 address = address_of(request), *known = bpf_map_lookup_elem(&multishots, &alias);

	if (!known || *known != address)
		bpf_map_update_elem(&multishots, &alias, &address, BPF_ANY);
}

static __always_inline int submit_request(struct io_kiocb *request)
{
	struct cpu_state *cpu = only_value(&cpus);

	if (!cpu || !runs_target(cpu))
		return 0;
	reap_last_cqe_skip(cpu);

	__u64 address = address_of(request), flags = request->flags;
	__u64 group = request_group(address, SCRATCH_SUBMIT);
	__u32 record = submission_record(cpu, REQUEST_CALL(request->opcode), group);
	__u32 index = begin_inflight(address), weight = count_submission(record);
	struct inflight *entry = inflight_at(index);

	cpu->uring.request_record = record;
	cpu->uring.last_cqe_skip = flags & IOSQE_CQE_SKIP_SUCCESS ? index + 1 : 0;
	if (unlikely(flags & uring_rules.multishot_flags || request->opcode == IORING_OP_TIMEOUT))
		name_multishot(request);
	if (!entry)
		return 0;
	if (unlikely(!uring_status.submitted))
		uring_status.submitted = true;
	entry->ring = address_of(request->ctx);
	entry->user_data = request->cqe.user_data;
	entry->record = record;
	entry->route = ROUTE_INLINE;
	entry->opcode = request->opcode;
	entry->skips_cqe = cpu->uring.last_cqe_skip != 0;
	entry->chained =
		flags & (IOSQE_IO_LINK | IOSQE_IO_HARDLINK) || request->ctx->submit_state.link.head;
	/* No tracepoint says when a link's turn comes, so each is timed from here. */
	entry->weight = entry->chained ? 1 : weight;
	entry->start_ns = entry->weight ? bpf_ktime_get_ns() : 0;
	entry->closed_ns = 0;
	if (unlikely(entry->skips_cqe && !uring_status.has_cqe_skips))
		uring_status.has_cqe_skips = true;
	return 0;
}

#define submit_raw(arguments) submit_request((void *)(arguments)[0])
RAW_PROGRAM(on_submit, "io_uring_submit_req", submit_raw)

/* A classic tracepoint passes only the request's address. */
#define typed_request(address) bpf_rdonly_cast(address, uring_rules.request_type)

SEC("?tp/io_uring/io_uring_submit_req")
int on_submit_classic(struct trace_event_raw_io_uring_submit_req *event)
{
	submit_request(typed_request(event->req));
	return KEEP_EVENT;
}

/* The same tracepoint by its earlier name. The loader takes one of the two. */
SEC("?tp_btf/io_uring_submit_sqe")
int BPF_PROG(on_submit_sqe, struct io_kiocb *request)
{
	return submit_request(request);
}

/* A request that the kernel refuses to prepare is never submitted. Its completion counts it. */
static __always_inline int refuse_request(struct io_kiocb *request, __u8 opcode)
{
	struct cpu_state *cpu = only_value(&cpus);
	struct inflight *entry = live_inflight(address_of(request));

	/* On 6.1 a link can also be refused just after its submission. */
	if (!cpu || !runs_target(cpu) ||
	    (entry && entry->chained && entry->record == cpu->uring.request_record &&
	     entry->user_data == request->cqe.user_data && request->ctx->submit_state.link.head))
		return 0;
	entry = inflight_at(begin_inflight(address_of(request)));
	if (entry)
		*entry = (struct inflight){ entry->tag, .epoch = entry->epoch,
					    .ring = address_of(request->ctx),
					    .user_data = request->cqe.user_data, .opcode = opcode };
	return 0;
}

SEC("?tp_btf/io_uring_req_failed")
int BPF_PROG(on_refusal, const struct io_uring_sqe *sqe, struct io_kiocb *request)
{
	return refuse_request(request, sqe->opcode);
}

SEC("?tp/io_uring/io_uring_req_failed")
int on_refusal_classic(struct trace_event_raw_io_uring_req_failed *event)
{
	refuse_request(typed_request(event->req), event->opcode);
	return KEEP_EVENT;
}

/*
 * A request waits for readiness, or goes to a worker. The first of the two decides its route. Such
 * a request may take long, so it is timed from here if it was not already, and stands only for
 * itself.
 */
__noinline int route_request(__u64 address, int route)
{
	struct inflight *entry = live_inflight(address);
	struct record *record = entry ? record_at(row_id_of(entry->record)) : NULL;

	if (!record || !entry->record || entry->route ||
	    __sync_val_compare_and_swap(&entry->route, ROUTE_INLINE, route))
		return 0;
	if (route == ROUTE_POLLED)
		atomic_add(record->uring.polled, 1);
	else
		atomic_add(record->uring.offloaded, 1);
	entry->weight = 1;
	entry->start_ns = entry->start_ns ?: bpf_ktime_get_ns();
	return 0;
}

SEC("?tp_btf/io_uring_queue_async_work")
int BPF_PROG(on_offload, struct io_kiocb *request)
{
	return route_request(address_of(request), ROUTE_OFFLOADED);
}

SEC("?tp/io_uring/io_uring_queue_async_work")
int on_offload_classic(struct trace_event_raw_io_uring_queue_async_work *event)
{
	route_request((__u64)event->req, ROUTE_OFFLOADED);
	return KEEP_EVENT;
}

SEC("?tp_btf/io_uring_poll_arm")
int BPF_PROG(on_poll, struct io_kiocb *request)
{
	return route_request(address_of(request), ROUTE_POLLED);
}

SEC("?tp/io_uring/io_uring_poll_arm")
int on_poll_classic(struct trace_event_raw_io_uring_poll_arm *event)
{
	route_request((__u64)event->req, ROUTE_POLLED);
	return KEEP_EVENT;
}

/*
 * A file has become ready, perhaps in an interrupt. That is the first sign of a poll_add's wait,
 * and of a multishot request that is older than the trace.
 */
static __always_inline int follow_ready(struct io_kiocb *request)
{
	if (!(BPF_CORE_READ(request, apoll_events) & EPOLLONESHOT))
		name_multishot(request);
	return route_request(address_of(request), ROUTE_POLLED);
}

SEC("?tp_btf/io_uring_task_add")
int BPF_PROG(on_ready, struct io_kiocb *request)
{
	return follow_ready(request);
}

/*
 * The kernel skips a classic program in an interrupt that has hit another. So this one does not
 * replace on_ready(), but runs beside it.
 */
SEC("?tp/io_uring/io_uring_task_add")
int on_ready_again(struct trace_event_raw_io_uring_task_add *event)
{
	follow_ready(typed_request(event->req));
	return KEEP_EVENT;
}

static __always_inline void note_overflow(void)
{
	if (uring_status.submitted && uring_status.overflows != OVERFLOW_SWEEPS)
		uring_status.overflows = OVERFLOW_SWEEPS;
}

SEC("?tp_btf/io_uring_cqe_overflow")
int on_overflow(void *context)
{
	note_overflow();
	return 0;
}

SEC("?tp/io_uring/io_uring_cqe_overflow")
int on_overflow_classic(void *event)
{
	note_overflow();
	return KEEP_EVENT;
}

/*
 * The record for a completion whose submission was not counted, or 0 for a bystander's. A request
 * that the kernel refused is counted here. Any other is older than the trace, or our program was
 * skipped for it, and only its result counts.
 */
static __noinline __u32 adopt_request(struct cpu_state *cpu, struct inflight *entry, __u64 address,
				      bool is_last)
{
	struct io_kiocb *request = (void *)address;
	bool was_refused = entry && entry->tag & TAG_LIVE;
	__u8 opcode = was_refused ? entry->opcode : BPF_CORE_READ(request, opcode);

	if (!runs_target(cpu))
		return 0;
	__u64 group = request_group(address, SCRATCH_COMPLETE);
	__u32 index = row_record(bpf_get_current_task_btf(), REQUEST_CALL(opcode), group,
				 SCRATCH_COMPLETE);
	struct record *record = record_at(index);

	if (record && was_refused && is_last)
		atomic_add(record->calls, 1);
	return index;
}

static __always_inline void end_inflight(struct inflight *entry, __u64 address)
{
	/* A worker goes on to the links of its request, and no tracepoint says so. */
	if (unlikely(entry->chained) && is_ring_worker(bpf_get_current_task_btf()))
		route_request(address, ROUTE_OFFLOADED);
	if (unlikely(entry->start_ns)) {
		struct record *record = record_at(entry->record);

		if (record)
			add_latency(record,
				    bpf_ktime_get_ns() - entry->start_ns -
					    control.stopwatch_cost_ns,
				    entry->weight);
	}
	barrier();
	entry->tag &= ~TAG_LIVE;
}

static __always_inline void add_completion(__u32 index, long result, bool is_last)
{
	struct record *record = record_at(index);

	if (likely(record && result >= 0 && record->key.cpu == bpf_get_smp_processor_id()))
		record->bytes += result;
	else
		add_request_result(index, result);
	if (record && !is_last)
		atomic_add(record->uring.multishot, 1);
}

static __always_inline __u64 multishot_named(__u64 ring, __u64 user_data)
{
	__u64 *address = bpf_map_lookup_elem(&multishots, &(struct alias){ ring, user_data });

	return address ? *address : 0;
}

/* `address` is the request's, or 0 if more completions of it will follow. */
static __always_inline int complete_request(__u64 ring, __u64 address, __u64 user_data, long result,
					    __u32 flags)
{
	struct cpu_state *cpu = only_value(&cpus);
	bool is_last = address;

	/* Without this flag, a completion of no request is a message from another ring. */
	if (!is_last && flags & IORING_CQE_F_MORE)
		address = multishot_named(ring, user_data);
	if (!cpu || !address)
		return 0;
	struct inflight *entry = inflight_at(inflight_index(address, false));

	if (entry && entry->ring != ring)
		entry = NULL;
	bool is_live = entry && entry->tag & TAG_LIVE;

	/* A zero-copy send posts again when its buffer is free, from a struct of its own. */
	if (unlikely(flags & IORING_CQE_F_NOTIF)) {
		if (is_live) {
			entry->tag &= ~TAG_LIVE;
			atomic_add(status.lost, 1);
		}
		return 0;
	}
	__u32 index = likely(is_live && entry->record)
			      ? entry->record
			      : adopt_request(cpu, entry, address, is_last);

	if (!index)
		return 0;
	add_completion(index, result, is_last);
	if (is_live && is_last)
		end_inflight(entry, address);
	cpu->uring.request_record = 0;
	reap_last_cqe_skip(cpu);
	return 0;
}

/* The arguments are the ring, the request, and then a CQE or its user data, result and flags. */
static __always_inline int complete_raw(__u64 *arguments)
{
	const volatile __u64 *argument = arguments; /* or clang would choose between addresses */
	__u64 user_data;
	__u32 flags;
	long result;

	if (uring_rules.passes_cqe) {
		const volatile struct io_uring_cqe *cqe = (void *)argument[2];

		user_data = cqe->user_data;
		result = cqe->res;
		flags = cqe->flags;
	} else {
		user_data = argument[2];
		result = (int)argument[3];
		flags = argument[4];
		barrier_var(flags);
	}
	return complete_request(address_of((void *)argument[0]), argument[1], user_data, result,
				flags);
}

RAW_PROGRAM(on_complete, "io_uring_complete", complete_raw)

SEC("?tp/io_uring/io_uring_complete")
int on_complete_classic(struct trace_event_raw_io_uring_complete *event)
{
	complete_request((__u64)event->ctx, (__u64)event->req, event->user_data, event->res,
			 event->cflags);
	return KEEP_EVENT;
}

/* Either of a request's two programs is enough to find its result. */
static __always_inline void uring_count_skips(struct cpu_state *cpu, bool is_target)
{
	__u64 submissions = new_skips(cpu, SKIP_SUBMIT, &cpu->uring.submissions);
	__u64 completions = new_skips(cpu, SKIP_COMPLETE, &cpu->uring.completions);

	if (!is_target)
		return;
	cpu->uring.submissions.lacked += submissions;
	cpu->uring.completions.lacked += submissions < completions ? submissions : completions;
}

static __always_inline void uring_rows_retired(struct cpu_state *cpu)
{
	forget_cached_rows(cpu->uring.rows, CACHED_REQUESTS);
}
