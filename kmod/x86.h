/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What calls.c needs to know of x86-64. */
#pragma once

#include <linux/ptrace.h>
#include <asm/tsc.h>

#include "shared.h"

#define DISPATCHER "x64_sys_call"
#define STUB_PREFIX "__x64_sys_"

/* The fences stop the CPU from moving work past a reading. The clobber stops the compiler. */
static __always_inline u64 read_ticks(void)
{
	u32 low, high;

	asm volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
	return (u64)high << 32 | low;
}

static inline u64 counter_hz(void)
{
	return 1000ULL * tsc_khz;
}

static __always_inline void set_arguments(struct pt_regs *regs, struct kmod_call call)
{
	regs->di = call.at[0];
	regs->si = call.at[1];
	regs->dx = call.at[2];
	regs->r10 = call.at[3];
	regs->r8 = call.at[4];
}
