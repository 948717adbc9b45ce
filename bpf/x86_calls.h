/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How x86-64 shows a system call in a task's saved registers. */
#pragma once

#include "bpf/maps.h"

/* The start of struct bpf_perf_event_data. Its layout is ABI, so it takes no relocation. */
struct interrupted_regs {
	__u64 r15_to_ax[11];
	__u64 cx;
	__u64 dx_to_orig_ax[4];
	__u64 ip;
	__u64 cs;
	__u64 flags;
	__u64 sp;
};

static __always_inline bool in_user_mode(const struct interrupted_regs *regs)
{
	return regs->cs & 3;
}

/*
 * Whether user code was interrupted on the first instruction after a call. `sysret` returns
 * through cx; for the other ways out it takes the address that sys_enter saw.
 */
static __always_inline bool just_returned(const struct interrupted_regs *regs, __u64 return_ip)
{
	__u64 ip = regs->ip, cx = regs->cx;

	return ip == cx || ip == return_ip;
}

/*
 * The unwinder gives up inside a retpoline. The thunk's own call is on top of the stack there, and
 * under it that of the function which we want. Anywhere else the word means nothing.
 */
static __always_inline __u64 thunk_caller(const struct interrupted_regs *regs)
{
	__u64 caller = 0;

	bpf_probe_read_kernel(&caller, sizeof(caller), (__u64 *)regs->sp + 1);
	return caller;
}

static __always_inline struct pt_regs *saved_regs(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline __u64 call_numbered(struct task_struct *task, __u32 nr)
{
	return CALL_VALID | (task->thread_info.status & TS_COMPAT ? CALL_COMPAT : 0) | nr;
}

/*
 * The call that the running task is entering. The 64-bit `syscall` instruction leaves ip in cx
 * and the flags in r11, which tells it from the 32-bit gates without a helper call.
 */
static __always_inline __u64 call_entered(struct pt_regs *regs, __u32 nr)
{
	if (likely(regs->cx == regs->ip && regs->r11 == regs->flags))
		return CALL_VALID | nr;
	return call_numbered(bpf_get_current_task_btf(), nr);
}

static __always_inline __u64 call_saved(struct task_struct *task)
{
	return call_numbered(task, saved_regs(task)->orig_ax);
}

/* Of a task that is in the kernel. Interrupts and faults set orig_ax to -1. */
static __always_inline bool came_by_call(struct task_struct *task)
{
	return (long)saved_regs(task)->orig_ax != -1;
}

/* That call if it has no result yet, or else 0. The entry code presets ax to -ENOSYS. */
static __always_inline __u64 pending_call(struct task_struct *task)
{
	struct pt_regs *regs = saved_regs(task);

	if ((long)regs->orig_ax == -1 || (long)regs->ax != -ENOSYS)
		return 0;
	return call_numbered(task, regs->orig_ax);
}

static __always_inline __u64 return_address(struct pt_regs *regs)
{
	return regs->ip;
}

static __always_inline __u64 first_argument(struct pt_regs *regs)
{
	return regs->di;
}

static __always_inline __u64 first_call_argument(struct pt_regs *regs, __u64 call)
{
	__u64 compat = regs->bx, native = regs->di;

	return call & CALL_COMPAT ? compat : native;
}

static __always_inline void user_registers(struct pt_regs *regs, struct stack_copy *copy)
{
	copy->registers[0] = regs->ip;
	copy->registers[1] = regs->sp;
	copy->registers[2] = regs->bp;
	copy->registers[3] = regs->bx;
}
