/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Which page fault a thread is in, for a sample or a sleep. Neither has the fault's address, and
 * noting that at the start of each fault would slow them all. But the kernel's handler keeps a
 * struct vm_fault near the top of the thread's stack, and that can be recognised.
 */
#pragma once

#include "bpf/faults/sites.h"

/* How far below the saved registers it can begin. Three or four small frames lie between. */
#define LEAST_DEPTH_BYTES 128
#define MOST_DEPTH_BYTES 896

#define MISSES_PER_SEARCH 16
#define PTE_PRESENT 1

/*
 * Whether the words at `at` make a fault of user code, at a page that lies in a mapping of `mm` and
 * has the right offset in it. It is global, so that it is verified once.
 */
__noinline int is_vm_fault(__u64 at, __u64 mm)
{
	struct vm_fault *fault = (void *)at;
	__u64 address = BPF_CORE_READ(fault, address);

	if (!address || address % PAGE_BYTES)
		return false;

	struct vm_area_struct *vma = BPF_CORE_READ(fault, vma);

	if ((__u64)BPF_CORE_READ(vma, vm_mm) != mm || address >= BPF_CORE_READ(vma, vm_end))
		return false;

	__u64 bytes = address - BPF_CORE_READ(vma, vm_start);
	__u64 pages = BPF_CORE_READ(fault, pgoff) - BPF_CORE_READ(vma, vm_pgoff);

	/* A page has 4, 16 or 64 KiB. */
	return (bytes == pages << 12 || bytes == pages << 14 || bytes == pages << 16) &&
	       BPF_CORE_READ(fault, flags) & FAULT_FLAG_USER;
}

/* The depths at which it was last found. They hardly vary on one kernel. */
__u32 known_depths[2];
__u32 misses;

/*
 * Returns the address of the struct vm_fault, or 0. A whole search takes long, and most would be in
 * vain, so unless the caller `insists` only one miss in a few leads to one.
 */
__noinline __u64 search_stack(__u64 saved_regs_at, __u64 mm, int insists)
{
	for (int i = 0; i < 2; i++)
		if (known_depths[i] && is_vm_fault(saved_regs_at - known_depths[i], mm))
			return saved_regs_at - known_depths[i];
	if (!insists && known_depths[0] && ++misses % MISSES_PER_SEARCH)
		return 0;
	for (int depth = LEAST_DEPTH_BYTES; depth <= MOST_DEPTH_BYTES; depth += sizeof(long)) {
		if (is_vm_fault(saved_regs_at - depth, mm)) {
			known_depths[1] = known_depths[0];
			known_depths[0] = depth;
			return saved_regs_at - depth;
		}
	}
	return 0;
}

/* Just before the handler or after it, this may find the thread's last fault, or none. */
static __always_inline struct vm_fault *present_fault(struct task_struct *task, bool insists)
{
	if (came_by_call(task) || !makes_calls(task))
		return NULL;
	return (void *)search_stack(address_of(saved_regs(task)), address_of(task->mm), insists);
}

static __always_inline __u64 access_flags(struct vm_fault *fault)
{
	__u32 flags = BPF_CORE_READ(fault, flags);
	bool has_looked = !bpf_core_enum_value_exists(enum fault_flag, FAULT_FLAG_ORIG_PTE_VALID) ||
			  flags & bpf_core_enum_value(enum fault_flag, FAULT_FLAG_ORIG_PTE_VALID);
	__u64 pte = 0;

	bpf_core_read(&pte, sizeof(pte), &fault->orig_pte);
	/* Once the handler has returned, other frames overwrite it with addresses and small
	 * numbers. */
	if (pte && (pte < PAGE_BYTES || (__s64)pte >> 48 == -1 || !(pte & PTE_PRESENT)))
		has_looked = false;
	return (flags & FAULT_FLAG_WRITE ? SITE_STORE : 0) |
	       (flags & FAULT_FLAG_TRIED ? SITE_RETRIED : 0) |
	       (!has_looked	    ? SITE_UNSURE
		: pte & PTE_PRESENT ? SITE_PRESENT
				    : 0);
}

/*
 * Returns the site of the thread's fault, or 0, and sends the name of its file. For a sample, `cpu`
 * is not NULL, and the minor faults since its last such sample are sent as if all were of this
 * site.
 */
static __always_inline __u64 present_site(struct task_struct *task, __u32 user,
					  struct cpu_state *cpu)
{
	struct vm_fault *fault = present_fault(task, !cpu);
	struct fault_event *event = fault ? bpf_map_lookup_elem(&fault_scratch, &user) : NULL;

	if (!event)
		return 0;

	__u64 site =
		describe_mapping((__u64)BPF_CORE_READ(fault, vma), event) | access_flags(fault);

	if (cpu && (site & SITE_FILE || !(site & SITE_UNSURE))) {
		event->site = site;
		event->may_store = false;
		event->is_by_timer = true;
		event->minor = cpu->faults.minor - cpu->faults.timed_minor;
		cpu->faults.timed_minor = cpu->faults.minor;
	}
	if (site & SITE_FILE || event->minor)
		send_fault(event);
	return site;
}

/* Interrupts are off on the way out of a fault too, so those samples land just after it. */
static __always_inline void faults_user_sampled(struct cpu_state *cpu, struct task_struct *task,
						const struct interrupted_regs *regs,
						struct sample_event *event)
{
	__u64 count = task->min_flt + task->maj_flt;

	/* A hypervisor's own faults look the same, and the kernel does not count those. */
	if (count != cpu->faults.at_user_sample && awaits_retry(regs))
		event->flags = STACK_IN_USER | STACK_AFTER_FAULT;
	cpu->faults.at_user_sample = count;
}

static __always_inline void faults_sample_taken(struct cpu_state *cpu, struct task_struct *task,
						struct sample_event *event)
{
	event->fault_site = event->flags & (STACK_IN_USER | STACK_IN_CALL | STACK_HIDDEN)
				    ? 0
				    : present_site(task, SCRATCH_SAMPLE, cpu);
}

static __always_inline void faults_sleep_described(struct task_struct *task,
						   struct sleep_event *event, __u32 user)
{
	event->fault_site = event->row_id == ROW_OUTSIDE && !(event->flags & STACK_STOPPED)
				    ? present_site(task, user, NULL)
				    : 0;
}

static __always_inline __u64 faults_file_of(struct task_struct *task)
{
	struct vm_fault *fault = present_fault(task, true);

	return fault ? (__u64)mapped_file(BPF_CORE_READ(fault, vma)) ?: 1 : 0;
}
