/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which calls are timed, and the sums that a timed or waiting call adds to when it ends. */
#pragma once

#include "bpf/core/bytes.h"
#include "bpf/core/call_state.h"
#include "bpf/core/patterns.h"
#include "bpf/core/records.h"

/* A row's stride adapts until each CPU times one of its calls about this often. */
#define TIMING_INTERVAL_NS 250000
#define MAX_STRIDE 512
#define BRIEF_WAIT_NS 50000
#define MAX_SPREAD_STEP (1 << 17)

/* Returns how many calls this one stands for. Gaps are random, so that no loop can keep step. */
static __always_inline __u32 draw_next_gap(struct record *record)
{
	__u64 now = bpf_ktime_get_ns();
	__u64 elapsed_ns = now - record->last_timed_ns;
	__u32 stride = record->stride;
	__u32 weight = record->gap;
	__u64 wanted = (__u64)weight * TIMING_INTERVAL_NS / (elapsed_ns + 1);

	/* An untimed call's result is taken for its bytes, so calls that differ are all timed. */
	if (wanted > stride && stride < MAX_STRIDE && !control.time_every_call &&
	    has_bytes_in_result(record->key.call))
		stride *= 2;
	else if (wanted < stride / 4 + 1 && stride > 1)
		stride /= 2;
	record->stride = stride;
	record->last_timed_ns = now;
	record->countdown = record->gap = 1 + bpf_get_prandom_u32() % (2 * stride - 1);
	return weight;
}

static __always_inline void add_latency(struct record *record, __s64 signed_ns, __u64 calls)
{
	__u64 ns = signed_ns > 0 ? signed_ns : 0;
	__u64 bucket = latency_bucket(ns);

	barrier_var(bucket);
	if (bucket >= LATENCY_BUCKETS)
		bucket = LATENCY_BUCKETS - 1;
	atomic_add(record->latencies[bucket % LATENCY_BUCKETS], calls);
	for (int tries = 0; tries < 4; tries++) {
		__u64 max_ns = record->max_ns;

		if (ns <= max_ns ||
		    __sync_val_compare_and_swap(&record->max_ns, max_ns, ns) == max_ns)
			break;
	}
}

/*
 * The variance of the sum is estimated from the differences between successive timed calls, so it
 * needs no mean. A call of weight 1 was certain to be timed, and adds no variance.
 */
static __always_inline void add_timing(struct record *record, __s64 cpu_ns, __u64 weight)
{
	atomic_add(record->clocked, 1);
	atomic_add(record->timed, weight);
	atomic_add(record->timed_ns, weight * cpu_ns);
	if (weight > 1) {
		__s64 change_ns = cpu_ns - record->last_cpu_ns;
		__u64 step = (__u64)(change_ns < 0 ? -change_ns : change_ns) / SPREAD_UNIT_NS;

		if (step > MAX_SPREAD_STEP)
			step = MAX_SPREAD_STEP;
		atomic_add(record->timed_spread, weight * (weight - 1) * step * step / 2);
	}
	record->last_cpu_ns = cpu_ns;
}

/* Of a call that has passed the file layer and a method. With both of a pair skipped, the depth is
 * right. */
static __always_inline bool lacks_stamps(const struct layers *layers)
{
	return layers->method == METHOD_UNREACHED
		       ? layers->removed_ns
		       : layers->method == METHOD_PROBED && !layers->op_ns;
}

static __always_inline void add_layers(struct record *record, const struct call *call, __s64 cpu_ns,
				       __s64 stopwatch_cost_ns, bool moved_data)
{
	const struct layers *layers = &call->layers;
	__u64 weight = call->weight;

	/*
	 * The stamps are incomplete if a kretprobe had no slot, if probes came on during the call,
	 * or if the kernel skipped an fentry program that it had preempted in another thread. The
	 * call is still counted and timed, and the row's other calls stand in for its split.
	 */
	if (layers->depth > 0 && control.has_kretprobes)
		atomic_add(status.lost, 1);
	if (layers->depth || (moved_data && lacks_stamps(layers)))
		return;
	atomic_add(record->probed, weight);
	atomic_add(record->removed_ns, weight * (layers->removed_ns + stopwatch_cost_ns));
	if (layers->dispatched || layers->method != METHOD_UNREACHED)
		atomic_add(record->stamped, weight);
	atomic_add(record->dispatch_ns, weight * (cpu_ns - layers->vfs_ns));
	if (layers->method == METHOD_UNPROBED) {
		atomic_add(record->opaque, weight);
		atomic_add(record->opaque_ns, weight * layers->vfs_ns);
	} else if (layers->method == METHOD_PROBED) {
		atomic_add(record->vfs_ns, weight * (layers->vfs_ns - layers->op_ns));
		atomic_add(record->op_ns, weight * layers->op_ns);
	}
}

/* Such calls can be many, and their own CPU time is not worth a clock reading. */
static __always_inline bool waited_briefly(const struct call *call)
{
	return call->state == STATE_WAITED && call->wait_ns < BRIEF_WAIT_NS;
}

/* Ends a call whose clock runs. `end_ns` is by stamp_ns(). A thread that dies gives -EINTR. */
static __noinline void finish_timing(struct call *call, __u32 state, __u64 end_ns, long result)
{
	__s64 cpu_ns = end_ns - call->start_ns;
	struct record *record = record_at(call->record);

	if (!record)
		return;
	if (state == STATE_UNDERWAY) {
		atomic_add(record->tail_ns, cpu_ns > 0 ? cpu_ns : 0);
		return;
	}

	__s64 stopwatch_cost_ns =
		call->layers.dispatched ? control.dispatched_cost_ns : control.stopwatch_cost_ns;

	cpu_ns -= stopwatch_cost_ns;
	/* A WAITED call's start was not timed, so it is taken to have run as the last timed one
	 * did. */
	if (state == STATE_TIMED && call->wait_ns)
		record->waiter_cpu_ns = cpu_ns;
	else if (state == STATE_WAITED && cpu_ns < record->waiter_cpu_ns)
		cpu_ns = record->waiter_cpu_ns;
	/*
	 * While probes are being taken off, a call may pass only one probe of a pair, whose cost
	 * alone is unknown. Such a call is left out if its row is hot enough to have others.
	 */
	if (state == STATE_TIMED && (control.probing || !call->layers.depth || call->weight == 1)) {
		add_timing(record, cpu_ns, call->weight);
		add_pattern(record, result, cpu_ns, call->weight);
	}
	if (state == STATE_TIMED && call->layers.probing && control.probing)
		add_layers(record, call, cpu_ns, stopwatch_cost_ns,
			   result > 0 && traits_of(record->key.call) & TRAIT_DESCRIPTOR);
	/* Every call that waits is recorded here, so such a call stands only for itself. */
	add_latency(record, cpu_ns + call->wait_ns, call->wait_ns ? 1 : call->weight);
}
