/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The code that one process has mapped. /proc/PID/maps would need a privilege that we have shed. */
#pragma once

#include "bpf/core/maps.h"
#include "bpf/examples/shared.h"

/* Go's heap begins at an address of its own, which differs between processors. */
#define GO_HEAP 0xc000000000
#define GO_HEAP_ON_ARM64 0x4000000000

SEC("?iter/task_vma")
int collect_mappings(struct bpf_iter__task_vma *context)
{
	struct vm_area_struct *vma = context->vma;
	struct telling_mapping mapping = { 0 };

	if (!vma)
		return 0;
	if (vma->vm_file && vma->vm_flags & VM_EXEC)
		bpf_probe_read_kernel_str(mapping.file, sizeof(mapping.file),
					  BPF_CORE_READ(vma, vm_file, f_path.dentry, d_name.name));
	else if (!vma->vm_file && (vma->vm_start == GO_HEAP || vma->vm_start == GO_HEAP_ON_ARM64))
		mapping.is_go_heap = true;
	else
		return 0;
	bpf_seq_write(context->meta->seq, &mapping, sizeof(mapping));
	return 0;
}
