/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What becomes of the probes' stamps when a timed call ends. */
#pragma once

#include "bpf/core/call_state.h"
#include "bpf/probes/shared.h"

struct probe_control probe_control;

static __always_inline void add_layers(struct record *record, const struct call *call, __s64 cpu_ns,
				       __s64 stopwatch_cost_ns)
{
	const struct layers *layers = &call->probes;
	__u64 weight = call->weight;

	/*
	 * The stamps are incomplete if a kretprobe had no slot, if probes came on during the call,
	 * or if the kernel skipped an fentry program that it had preempted in another thread. The
	 * call is still counted and timed, and the row's other calls stand in for its split.
	 */
	if (layers->depth > 0 && probe_control.has_kretprobes)
		atomic_add(status.lost, 1);
	if (layers->depth)
		return;
	atomic_add(record->probes.probed, weight);
	atomic_add(record->probes.removed_ns, weight * (layers->removed_ns + stopwatch_cost_ns));
	if (layers->dispatched || layers->method != METHOD_UNREACHED)
		atomic_add(record->probes.stamped, weight);
	atomic_add(record->probes.dispatch_ns, weight * (cpu_ns - layers->vfs_ns));
	if (layers->method == METHOD_UNPROBED) {
		atomic_add(record->probes.opaque, weight);
		atomic_add(record->probes.opaque_ns, weight * layers->vfs_ns);
	} else if (layers->method == METHOD_PROBED) {
		atomic_add(record->probes.vfs_ns, weight * (layers->vfs_ns - layers->op_ns));
		atomic_add(record->probes.op_ns, weight * layers->op_ns);
	}
}

static __always_inline void probes_clock_reset(struct call *call)
{
	call->probes = (struct layers){ .probing = probe_control.probing };
}

static __always_inline __s64 probes_removed_ns(const struct call *call)
{
	return call->probes.removed_ns;
}

static __always_inline __s64 probes_stopwatch_cost_ns(const struct call *call)
{
	return call->probes.dispatched ? probe_control.stopwatch_cost_ns
				       : control.stopwatch_cost_ns;
}

/*
 * While probes are being taken off, a call may pass only one probe of a pair, whose cost alone is
 * unknown. Such a call is left out if its row is hot enough to have others.
 */
static __always_inline bool probes_timed_call_ended(struct record *record, const struct call *call,
						    __s64 cpu_ns, __s64 stopwatch_cost_ns)
{
	if (call->probes.probing && probe_control.probing)
		add_layers(record, call, cpu_ns, stopwatch_cost_ns);
	return probe_control.probing || !call->probes.depth || call->weight == 1;
}

static __always_inline void probes_sample_taken(struct sample_event *event)
{
	if (probe_control.attached)
		event->flags |= STACK_PROBED;
}
