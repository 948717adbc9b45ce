// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The device, and who may use it. A new request is a case in serve(). */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/seccomp.h>

#include "calls.h"
#include "chain.h"
#include "clock.h"
#include "page.h"
#include "read.h"

static long serve(unsigned int request, void __user *argument)
{
	switch (request) {
	case KMOD_TIME_READ:
		return read_request(argument);
	case KMOD_TIME_CLOCK:
		return clock_request(argument);
	case KMOD_RUN_CHAIN:
		return chain_request(argument);
	default:
		return -ENOTTY;
	}
}

/*
 * Checked at each use and not at open(), because a descriptor can be handed on. A call made from
 * inside the kernel would skip the caller's filter.
 */
static bool may_use(void)
{
	return capable(CAP_SYS_ADMIN) && !seccomp_mode(&current->seccomp);
}

static long device_ioctl(struct file *file, unsigned int request, unsigned long argument)
{
	long code;

	if (!may_use())
		return -EPERM;

	/* A chain can close this very descriptor, which the ioctl only borrows. */
	get_file(file);
	code = serve(request, (void __user *)argument);
	fput(file);

	/* An inner call's restart code would have the whole request run again. */
	return is_restart(code) ? -EINTR : code;
}

static int device_mmap(struct file *file, struct vm_area_struct *area)
{
	return may_use() ? page_map(area) : -EPERM;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = device_ioctl,
	.mmap = device_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KMOD_NAME,
	.fops = &operations,
	.mode = 0600,
};

static int __init load(void)
{
	calls_find();
	return misc_register(&device);
}

static void __exit unload(void)
{
	misc_deregister(&device);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("Times system calls from inside the kernel, for syscall-split");
MODULE_LICENSE("Dual MIT/GPL");
