/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What calls.c needs to know of arm64. */
#pragma once

#include <linux/ptrace.h>
#include <asm/arch_timer.h>

#include "shared.h"

#define DISPATCHER NULL /* the entry code looks a call up in a table */
#define STUB_PREFIX "__arm64_sys_"

/* The barriers stop the CPU from moving work past a reading. The clobber stops the compiler. */
static __always_inline u64 read_ticks(void)
{
	u64 now;

	asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(now) : : "memory");
	return now;
}

static inline u64 counter_hz(void)
{
	return arch_timer_get_cntfrq();
}

static __always_inline void set_arguments(struct pt_regs *regs, struct kmod_call call)
{
	for (int i = 0; i < ARRAY_SIZE(call.at); i++)
		regs->regs[i] = call.at[i];
	regs->orig_x0 = call.at[0];
}
