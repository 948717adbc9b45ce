// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Makes the kernel warn, to show that the guest rig notices. */
#include <linux/module.h>

static int __init warning_init(void)
{
	WARN(1, "as the test asked\n");
	return 0;
}

module_init(warning_init);
MODULE_DESCRIPTION("Warns when it is loaded");
MODULE_LICENSE("Dual MIT/GPL");
