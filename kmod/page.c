// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "page.h"

#include <linux/sched.h>
#include <linux/version.h>

#include "shared.h"

/* Without VM_MAYWRITE, neither mprotect() nor a debugger can make it writable. */
static void seal(struct vm_area_struct *area)
{
	unsigned long set = VM_DONTCOPY | VM_DONTEXPAND;
	unsigned long clear = VM_MAYWRITE | VM_MAYEXEC;

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	vm_flags_mod(area, set, clear);
#else
	area->vm_flags = (area->vm_flags | set) & ~clear;
#endif
}

/* With no operations at all, the kernel would treat the area as anonymous memory. */
static const struct vm_operations_struct no_faults;

int page_map(struct vm_area_struct *area)
{
	struct page *page;
	int code;

	if (area->vm_pgoff || area->vm_end - area->vm_start != PAGE_SIZE)
		return -EINVAL;
	if (area->vm_flags & (VM_WRITE | VM_EXEC))
		return -EACCES;
	page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!page)
		return -ENOMEM;
	((struct kmod_page *)page_address(page))->pid = task_tgid_vnr(current);
	seal(area);
	area->vm_ops = &no_faults;
	code = vm_insert_page(area, area->vm_start, page);
	put_page(page); /* the mapping holds it from here on */
	return code;
}
