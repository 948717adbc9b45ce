/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The answers of arm64 to the questions in arch.h, which is the header to include. */
#pragma once

#define PAGE_BYTES 4096
#define INTERRUPTED_SP 416
#define SIGNAL_CONTEXT_BYTES 440
#define THREAD_BLOCK_IS_BELOW true
#define NO_SYSCALL (-1)
#define TIF_SYSCALL_AUDIT 9

#define PSR_MODE_MASK 0x0f
#define PSR_32_BIT 0x10

#define FRAME_POINTER 29
#define LINK_REGISTER 30

enum syscall_work_bit {
	SYSCALL_WORK_BIT_SYSCALL_AUDIT
};

/* This layout is ABI, so it needs no relocation. It is how struct pt_regs begins. */
struct user_pt_regs {
	__u64 regs[31];
	__u64 sp;
	__u64 pc;
	__u64 pstate;
};

struct interrupted_regs {
	struct user_pt_regs at;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	__u64 orig_x0;
	__s32 syscallno;
};

struct thread_info {
	unsigned long flags;
	unsigned long syscall_work; /* only where arm64 uses the kernel's generic entry code */
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

/* CO-RE ignores the suffix, so this adds fields to the task_struct of vmlinux.h. */
struct task_struct___arm64 {
	struct thread_info thread_info;
	struct thread_struct thread;
};

#pragma clang attribute pop

static __always_inline const struct user_pt_regs *general(const struct pt_regs *regs)
{
	return (const struct user_pt_regs *)regs;
}

static __always_inline __u64 call_numbered(struct pt_regs *regs, __u32 nr)
{
	return CALL_VALID | (general(regs)->pstate & PSR_32_BIT ? CALL_COMPAT : 0) | nr;
}

static __always_inline __u64 entered_call(struct pt_regs *regs, const volatile __u32 *nr,
					  __u64 *return_ip)
{
	*return_ip = general(regs)->pc;
	return call_numbered(regs, *nr);
}

/*
 * Every way in from user space stores NO_SYSCALL, and that of a call then stores its number.
 * copy_thread() gives a kernel worker zeros, which look like call 0.
 */
static __always_inline bool came_by_call(struct task_struct *task)
{
	return saved_regs(task)->syscallno != NO_SYSCALL && makes_calls(task);
}

static __always_inline __u64 saved_call(struct task_struct *task)
{
	struct pt_regs *regs = saved_regs(task);

	return call_numbered(regs, regs->syscallno);
}

/* The result replaces the first argument. A call that returns that very value seems pending. */
static __always_inline __u64 pending_call(struct task_struct *task)
{
	struct pt_regs *regs = saved_regs(task);

	if (regs->syscallno == NO_SYSCALL || general(regs)->regs[0] != regs->orig_x0 ||
	    !makes_calls(task))
		return 0;
	return call_numbered(regs, regs->syscallno);
}

static __always_inline __u64 call_argument(struct pt_regs *regs, __u64 call, int index)
{
	__u64 value = index ? general(regs)->regs[index] : regs->orig_x0;

	return call & CALL_COMPAT ? (__u32)value : value;
}

/* syscall_rollback() puts the first argument back into x0. */
static __always_inline bool was_rolled_back(struct task_struct *task, long result)
{
	return result == saved_regs(task)->orig_x0;
}

static __always_inline bool is_audited(struct task_struct *task)
{
	struct thread_info *info = &((struct task_struct___arm64 *)task)->thread_info;

	if (!bpf_core_field_exists(info->syscall_work))
		return info->flags >> TIF_SYSCALL_AUDIT & 1;

	__u64 bit = bpf_core_enum_value(enum syscall_work_bit, SYSCALL_WORK_BIT_SYSCALL_AUDIT);

	return info->syscall_work >> bit & 1;
}

static __always_inline void user_registers(struct pt_regs *regs, __u64 *registers)
{
	registers[0] = general(regs)->pc;
	registers[1] = general(regs)->sp;
	registers[2] = general(regs)->regs[FRAME_POINTER];
	registers[3] = general(regs)->regs[LINK_REGISTER];
	registers[4] = general(regs)->regs[19];
	registers[5] = general(regs)->regs[20];
}

/* The kernel learns of a new value only when the thread leaves its CPU. */
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return ((struct task_struct___arm64 *)task)->thread.uw.tp_value;
}

static __always_inline bool in_user_mode(const struct interrupted_regs *regs)
{
	return !(regs->at.pstate & PSR_MODE_MASK);
}

#define SVC_0 0xd4000001

/* Between windows nothing sets `return_ip`, so the instruction before is looked at too. */
static __always_inline bool just_returned(const struct interrupted_regs *regs, __u64 return_ip)
{
	__u64 pc = regs->at.pc;
	__u32 before = 0;

	bpf_probe_read_user(&before, sizeof(before), (void *)pc - sizeof(before));
	return pc == return_ip || before == SVC_0;
}

static __always_inline bool awaits_retry(const struct interrupted_regs *regs)
{
	return false;
}

static __always_inline __u64 copy_destination(const struct interrupted_regs *regs)
{
	return 0;
}

static __always_inline bool unwinds_by_frame_pointers(void)
{
	return true;
}

#define UNSIGNED_BITS ((1ULL << 39) - 1) /* of an address, that a signature never takes */

/* A function that has made a call since it began has an address of its own there. */
static __always_inline __u64 hidden_caller(const struct interrupted_regs *regs)
{
	return (regs->at.regs[LINK_REGISTER] & UNSIGNED_BITS) | (regs->at.pc & ~UNSIGNED_BITS);
}

#define BL_OPCODE 0x25
#define OPCODE_BITS 6

/* The rest of `bl` is a distance from it, in instructions. */
static __always_inline __u64 called_before(__u64 return_address)
{
	__u32 instruction = 0;
	__u64 at = return_address - sizeof(instruction);

	bpf_probe_read_kernel(&instruction, sizeof(instruction), (void *)at);
	if (instruction >> (32 - OPCODE_BITS) != BL_OPCODE)
		return 0;
	return at +
	       (__s64)((__s32)(instruction << OPCODE_BITS) >> OPCODE_BITS) * sizeof(instruction);
}
