/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which calls are timed, and the sums that a timed or waiting call adds to when it ends. */
#pragma once

#include "bpf/core/bytes.h"
#include "bpf/core/call_state.h"
#include "bpf/core/patterns.h"
#include "bpf/core/records.h"

/* A row's stride adapts until each CPU times one of its calls about this often, at first. */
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
	__u64 wanted =
		((__u64)weight * TIMING_INTERVAL_NS << control.rate_halvings) / (elapsed_ns + 1);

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

	__s64 stopwatch_cost_ns = hook_stopwatch_cost_ns(call);

	cpu_ns -= stopwatch_cost_ns;
	/* A WAITED call's start was not timed, so it is taken to have run as the last timed one
	 * did. */
	if (state == STATE_TIMED && call->wait_ns)
		record->waiter_cpu_ns = cpu_ns;
	else if (state == STATE_WAITED && cpu_ns < record->waiter_cpu_ns)
		cpu_ns = record->waiter_cpu_ns;
	if (state == STATE_TIMED &&
	    hook_timed_call_ended(record, call, cpu_ns, stopwatch_cost_ns)) {
		add_timing(record, cpu_ns, call->weight);
		hook_pattern_found(call, add_pattern(record, result, cpu_ns, call->weight), cpu_ns);
	}
	/* Every call that waits is recorded here, so such a call stands only for itself. */
	add_latency(record, cpu_ns + call->wait_ns, call->wait_ns ? 1 : call->weight);
}
