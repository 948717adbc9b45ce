// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "symbols.h"

#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/moduleparam.h>
#include <linux/string.h>

static char *without;
module_param(without, charp, 0400);
MODULE_PARM_DESC(without, "a function to leave alone, as if this kernel lacked it");

/* With IBT a probe lands after the function's endbr64 (arch_adjust_kprobe_addr()). */
static void *function_start(void *address)
{
	char text[KSYM_SYMBOL_LEN];
	unsigned long offset;
	const char *plus;

	sprint_symbol(text, (unsigned long)address);
	plus = strchr(text, '+');
	return plus && sscanf(plus, "+%lx", &offset) == 1 ? address - offset : NULL;
}

void *symbol_find(const char *name)
{
	/* A disabled probe is never armed, so the code that will be timed is not even patched. */
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };
	void *address;

	if (!name || (without && !strcmp(without, name)) || register_kprobe(&probe))
		return NULL;
	address = probe.addr;
	unregister_kprobe(&probe);
	return function_start(address);
}
