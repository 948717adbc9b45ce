/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The site of a page fault, from the mapping that it is in, and sending the name of its file. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/faults/shared.h"
#include "bpf/groups/paths.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} fault_events SEC(".maps");

/* One for each enum scratch_user. */
MAP(fault_scratch, PERCPU_ARRAY, __u32, struct fault_event, SCRATCH_COUNT, 0);

/* NULL for anonymous memory, also where that is shared and so has a hidden file. */
static __always_inline struct file *mapped_file(struct vm_area_struct *vma)
{
	struct file *file = BPF_CORE_READ(vma, vm_file);

	return BPF_CORE_READ(file, f_inode, i_flags) & S_PRIVATE ? NULL : file;
}

/*
 * Fills an event that stands for no faults yet, and returns its site. It is global, so that it is
 * verified once.
 */
__noinline __u64 describe_mapping(__u64 address, struct fault_event *event)
{
	struct vm_area_struct *vma = (void *)address;
	struct file *file = mapped_file(vma);
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 flags = BPF_CORE_READ(vma, vm_flags);

	if (!event)
		return 0;
	event->minor = event->major = event->is_by_timer = 0;
	event->file.label.form = FORM_NONE;
	event->file.label.length = event->file.label.cut = event->file.label.inode = 0;
	event->file.label.text[0] = '\0';
	event->may_store = file && flags & VM_WRITE;
	event->site = SITE_KNOWN | (flags & VM_SHARED ? SITE_SHARED : 0);
	if (!(flags & VM_ACCESS) || flags & VM_UFFD_MISSING)
		event->site |= SITE_ODD;
	if (!file)
		return event->site;

	__u64 hash = mix(mix(0, (__u64)BPF_CORE_READ(inode, i_sb)), BPF_CORE_READ(inode, i_ino));

	event->site |= mix(hash, BPF_CORE_READ(inode, i_generation)) & SITE_FILE;
	if (BPF_CORE_READ(inode, i_sb, s_magic) == TMPFS_MAGIC)
		event->site |= SITE_TMPFS;
	describe_file((__u64)file, &event->file);
	return event->site;
}

static __always_inline void send_fault(struct fault_event *event)
{
	__u64 size = __builtin_offsetof(struct fault_event, file.label.text) +
		     event->file.label.length + 1;

	barrier_var(size);
	/* The totals do not depend on these, so one that finds the ring full is not lost. */
	if (size <= sizeof(*event))
		bpf_ringbuf_output(&fault_events, event, size, BPF_RB_NO_WAKEUP);
}
