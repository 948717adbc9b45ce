/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The function probes, which stamp the layers of a timed call. They are loaded as kprobe programs,
 * and the loader makes a copy of one for each function that it probes with fentry.
 *
 * A probe does the same work wherever in a timed call it fires, so that one calibrated cost holds
 * for it when it is nested too.
 */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/probes/layers.h"

/* Only `auto` needs to count passes. For the other engines the verifier drops that code. */
const volatile bool counts_passes;

__u64 wanted_methods[WANTED_METHODS]; /* methods seen in use without a probe */

/* The addresses of the file methods that have probes. */
MAP(probed_methods, HASH, __u64, __u8, 128, 0);
ACCESSOR(probed_methods)

MAP(passes, PERCPU_ARRAY, __u32, struct passes, 1, 0);
ACCESSOR(passes)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} batches SEC(".maps");

/* One pass in this many is counted. It is prime, so that every probe in a loop gets its turn. */
#define PASS_STRIDE 31

static __noinline int count_passes(void *context)
{
	struct passes *counts = only_value(&passes);
	union probe_cookie cookie = { .word = bpf_get_attach_cookie(context) };

	if (!counts)
		return 0;
	counts->of_slot[cookie.slot % PROBE_SLOTS] += PASS_STRIDE;
	counts->in_batch += PASS_STRIDE;
	if (counts->in_batch < BATCH_PASSES || !probe_control.probing)
		return 0;

	__u64 batch_ns = bpf_ktime_get_ns() - counts->batch_start_ns;

	counts->in_batch = 0;
	counts->batch_start_ns += batch_ns;
	bpf_ringbuf_output(&batches, &batch_ns, sizeof(batch_ns), 0);
	return 0;
}

/*
 * An untimed call runs only this test. The rest of each probe is a function of its own, because
 * otherwise every call would save and restore the registers that the rest needs.
 */
static __always_inline struct call *timed_call_on(struct cpu_state *cpu)
{
	return cpu && unlikely(cpu->call.state == STATE_TIMED) && cpu->traced ? &cpu->call : NULL;
}

static __always_inline struct call *timed_call(void)
{
	return timed_call_on(only_value(&cpus));
}

static __always_inline struct call *timed_call_entering(void *context)
{
	struct cpu_state *cpu = only_value(&cpus);

	if (counts_passes && cpu && unlikely(--cpu->probes.passes_to_skip < 0)) {
		cpu->probes.passes_to_skip = PASS_STRIDE - 1;
		count_passes(context);
	}
	return timed_call_on(cpu);
}

static __always_inline void take_out(struct call *call, __s64 cost_ns)
{
	call->probes.removed_ns += cost_ns;
}

/* The clock restarts at the dispatcher, which leaves out the rest of the tracepoint's work. */
static __noinline int enter_dispatcher(struct call *call)
{
	if (!call->probes.dispatched) {
		call->probes.dispatched = true;
		call->start_ns = stamp_ns(call);
	}
	return 0;
}

/* The method that the file layer will call, or 0 if the file has none. */
static __always_inline __u64 method_of(struct file *file, void *context, __u64 *offset)
{
	union probe_cookie cookie = { .word = bpf_get_attach_cookie(context) };
	const void *methods = BPF_CORE_READ(file, f_op);
	__u64 first = 0, second = 0;

	/* Both are read, so that the probe costs the same for every file. */
	bpf_probe_read_kernel(&first, sizeof(first), methods + cookie.method_offsets[0]);
	if (cookie.method_offsets[1] != NO_METHOD)
		bpf_probe_read_kernel(&second, sizeof(second), methods + cookie.method_offsets[1]);
	*offset = first ? cookie.method_offsets[0] : cookie.method_offsets[1];
	return first ?: second;
}

static __noinline int enter_vfs(struct call *call, struct file *file, void *context)
{
	__u64 now = stamp_ns(call);
	__u64 offset, method = method_of(file, context, &offset);
	bool probed = bpf_map_lookup_elem(&probed_methods, &method) || !method;
	struct layers *layers = &call->probes;

	if (!probed)
		wanted_methods[(method >> 4) % WANTED_METHODS] =
			offset / sizeof(void *) << METHOD_SLOT_SHIFT | method << 8 >> 8;

	/* What those look-ups cost depends on the file, so no calibration can know it. */
	__u64 looked_ns = stamp_ns(call) - now;

	call->skipped_ns += looked_ns;
	if (layers->depth++ == 0) {
		layers->vfs_ns -= now;
		layers->method = probed ? METHOD_PROBED : METHOD_UNPROBED;
	}
	take_out(call, probe_control.inside_ns);
	return 0;
}

static __noinline int leave_vfs(struct call *call)
{
	__u64 now = stamp_ns(call);

	if (--call->probes.depth == 0)
		call->probes.vfs_ns += now;
	take_out(call, probe_control.vfs_outside_ns);
	return 0;
}

static __noinline int enter_method(struct call *call)
{
	__u64 now = stamp_ns(call);

	if (call->probes.depth++ == 1)
		call->probes.op_ns -= now;
	take_out(call, probe_control.inside_ns);
	return 0;
}

static __noinline int leave_method(struct call *call)
{
	__u64 now = stamp_ns(call);

	if (--call->probes.depth == 1)
		call->probes.op_ns += now;
	take_out(call, probe_control.method_outside_ns);
	return 0;
}

SEC("?kprobe")
int on_dispatch(void *context)
{
	struct call *call = timed_call_entering(context);

	return call ? enter_dispatcher(call) : 0;
}

SEC("?kprobe")
int on_vfs_kprobe(struct pt_regs *regs)
{
	struct call *call = timed_call_entering(regs);

	return call ? enter_vfs(call, (void *)PT_REGS_PARM1(regs), regs) : 0;
}

SEC("?kprobe")
int on_vfs_fentry(__u64 *arguments)
{
	struct call *call = timed_call_entering(arguments);

	return call ? enter_vfs(call, (void *)arguments[0], arguments) : 0;
}

SEC("?kprobe")
int on_vfs_return(void *context)
{
	struct call *call = timed_call();

	return call ? leave_vfs(call) : 0;
}

SEC("?kprobe")
int on_method(void *context)
{
	struct call *call = timed_call_entering(context);

	return call ? enter_method(call) : 0;
}

SEC("?kprobe")
int on_method_return(void *context)
{
	struct call *call = timed_call();

	return call ? leave_method(call) : 0;
}
