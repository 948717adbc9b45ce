/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Samples of the page faults of user code, which divide their total among sites. x86 has a
 * tracepoint where a fault begins. Elsewhere a software event of perf runs a program for one fault
 * in FAULT_PERIOD.
 *
 * Whether a fault is major shows only at its end. Another event runs that program for each major
 * fault, which is dear enough to bear it, and so counts those.
 */
#pragma once

#include "bpf/core/sleeps.h"
#include "bpf/faults/sites.h"

/* As in bpf/core/sleeps.h, but with a longer burst: faults come in phases of one kind. */
#define FAULT_PRICE 21
#define FREE_FAULT_SAMPLES 512
#define FAULTS_PER_DOUBLING_LOG 7
#define MOST_FAULT_DOUBLINGS 12

#define MOST_STACK_GROWTH (1 << 20) /* how near the stack pointer a stack grows */

/* Returns how many of the stream's faults this one stands for, or 0 if it is passed over. */
static __always_inline __u32 thin(struct thinning *stream)
{
	__u32 weight = ++stream->passed;

	if (weight < stream->gap)
		return 0;

	__u64 now = bpf_ktime_get_ns();
	__s64 log = (__s64)(stream->paid_ns - now - ((__u64)FREE_FAULT_SAMPLES << FAULT_PRICE)) >>
		    (FAULT_PRICE + FAULTS_PER_DOUBLING_LOG);

	log = log < 0 ? 0 : log > MOST_FAULT_DOUBLINGS ? MOST_FAULT_DOUBLINGS : log;
	pay(&stream->paid_ns, now, FAULT_PRICE);
	stream->gap = 1 + bpf_get_prandom_u32() % ((2 << log) - 1);
	stream->passed = 0;
	return weight;
}

/* struct bpf_perf_event_data, whose layout is ABI. */
struct fault_context {
	struct interrupted_regs regs;
	__u64 period;
	__u64 address;
};

/* The mapping is described afterwards, so that its lock is held only for a moment. */
static long note_mapping(struct task_struct *task, struct vm_area_struct *vma, __u64 *found)
{
	*found = address_of(vma);
	return 0;
}

/* Returns false if the mappings are locked. A sample is then left out. */
static __always_inline bool describe_fault(struct task_struct *task, __u64 address,
					   struct fault_event *event)
{
	__u64 vma = 0;

	if (!bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_find_vma))
		return false;

	long code = bpf_find_vma(task, address, note_mapping, &vma, 0);

	if (code && code != -ENOENT)
		return false;
	describe_mapping(vma, event);
	/* A stack's mapping grows only after the event. */
	if (code &&
	    address - PT_REGS_SP(saved_regs(task)) + MOST_STACK_GROWTH < 2 * MOST_STACK_GROWTH)
		event->site = SITE_KNOWN;
	return true;
}

/* The bits of x86's error code. */
#define X86_PF_PROT 1
#define X86_PF_WRITE 2

static __always_inline struct fault_event *blank_fault(void)
{
	return bpf_map_lookup_elem(&fault_scratch, &(__u32){ SCRATCH_ENTER });
}

static __always_inline __u32 faults_so_far(struct task_struct *task)
{
	return task->min_flt + task->maj_flt;
}

/* Interrupts are off here, so no sample can find what this costs. */
SEC("?tp_btf/page_fault_user")
int BPF_PROG(on_fault_tracepoint, unsigned long address, struct pt_regs *regs, unsigned long code)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = task->bpf_storage ? member(task) : NULL;
	struct cpu_state *cpu = only_value(&cpus);

	if (!thread || !cpu)
		return 0;
	cpu->faults.ours_ns += control.stopwatch_cost_ns;

	__u32 weight = thin(&cpu->faults.thinning[0]);
	struct fault_event *event = weight ? blank_fault() : NULL;

	if (!event)
		return 0;

	__u64 began_ns = bpf_ktime_get_ns();

	if (describe_fault(task, address, event)) {
		event->site |= (code & X86_PF_PROT ? SITE_PRESENT : 0) |
			       (code & X86_PF_WRITE ? SITE_STORE : 0);
		event->may_store = false;
		event->minor = weight;
		thread->faults.number = faults_so_far(task) + 1;
		thread->faults.weight = weight;
		send_fault(event);
	}
	cpu->faults.ours_ns += bpf_ktime_get_ns() - began_ns;
	return 0;
}

SEC("?perf_event")
int on_fault(struct fault_context *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = member(task);
	struct cpu_state *cpu = only_value(&cpus);
	struct fault_event *event = blank_fault();

	if (!thread || !cpu || !event)
		return 0;

	bool is_major = context->period == 1;
	__u32 number = faults_so_far(task);
	__u32 weight = thin(is_major ? &cpu->faults.thinning[1] : &cpu->faults.thinning[0]);
	__u32 taken_back = is_major && thread->faults.number == number ? thread->faults.weight : 0;
	__u64 address = context->address, destination = copy_destination(&context->regs);
	char byte;

	cpu->faults.major += is_major;
	if ((!weight && !taken_back) || !describe_fault(task, address, event))
		return 0;
	if (is_major) {
		event->major = weight;
		event->minor = -taken_back;
	} else {
		event->minor = weight * FAULT_PERIOD;
		thread->faults.number = number + 1;
		thread->faults.weight = event->minor;
		if (!bpf_probe_read_user(&byte, 1, (void *)address))
			event->site |= SITE_PRESENT | SITE_STORE;
	}
	event->is_at_destination = address - destination < PAGE_BYTES;
	if (event->may_store && bpf_probe_read_user(event->instruction, INSTRUCTION_BYTES,
						    (void *)PT_REGS_IP(saved_regs(task))))
		event->may_store = false;
	send_fault(event);
	return 0;
}
