/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The answers of x86-64 to the questions in arch.h, which is the header to include. */
#pragma once

#define PAGE_BYTES 4096
#define INTERRUPTED_SP 144
#define SIGNAL_CONTEXT_BYTES 168
#define THREAD_BLOCK_IS_BELOW false
#define ENOSYS 38
#define TS_COMPAT 0x0002

enum syscall_work_bit {
	SYSCALL_WORK_BIT_SYSCALL_AUDIT
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	unsigned long r11;
	unsigned long ax;
	unsigned long bx;
	unsigned long bp;
	unsigned long sp;
	unsigned long r10;
	unsigned long r9;
	unsigned long r8;
	unsigned long cx;
	unsigned long dx;
	unsigned long si;
	unsigned long di;
	unsigned long orig_ax;
	unsigned long ip;
	unsigned long flags;
};

struct thread_info {
	unsigned long syscall_work;
	__u32 status;
};

struct thread_struct {
	unsigned long fsbase;
};

/* CO-RE ignores the suffix, so this adds fields to the task_struct of vmlinux.h. */
struct task_struct___x86 {
	struct thread_info thread_info;
	struct thread_struct thread;
};

/* Only a kernel that unwinds by ORC has this type. */
struct orc_entry {
	short sp_offset;
};

#pragma clang attribute pop

/* This layout is ABI, so it needs no relocation. */
struct interrupted_regs {
	__u64 r15_to_r12[4];
	__u64 bp;
	__u64 bx_to_ax[6];
	__u64 cx;
	__u64 dx_and_si[2];
	__u64 di;
	__u64 orig_ax;
	__u64 ip;
	__u64 cs;
	__u64 flags;
	__u64 sp;
	__u64 ss;
};

/* Under ia32, these two calls stand for others, which their first argument picks. */
#define IA32_SOCKETCALL 102
#define IA32_IPC 117

/* It is global, so that it is verified once. */
__noinline __u32 demultiplex(__u32 nr, __u32 which)
{
	/* For ipc(), the upper half is a version. */
	__u64 index = nr == IA32_IPC ? FIRST_IPC_CALL + (__u16)which : which;

	barrier_var(index);
	if (index >= (nr == IA32_IPC ? MULTIPLEXED_CALLS : FIRST_IPC_CALL) ||
	    index >= MULTIPLEXED_CALLS)
		return nr;
	return multiplexed_calls[index] ?: nr;
}

static __always_inline __u64 call_numbered(struct task_struct *task, __u32 nr)
{
	if (likely(!(((struct task_struct___x86 *)task)->thread_info.status & TS_COMPAT)))
		return CALL_VALID | nr;
	if (nr == IA32_SOCKETCALL || nr == IA32_IPC)
		nr = demultiplex(nr, saved_regs(task)->bx);
	return CALL_VALID | CALL_COMPAT | nr;
}

/*
 * The 64-bit `syscall` instruction leaves ip in cx and the flags in r11, which tells it from the
 * 32-bit gates without a helper call.
 */
static __always_inline __u64 entered_call(struct pt_regs *regs, const volatile __u32 *nr,
					  __u64 *return_ip)
{
	__u64 ip = regs->ip;

	*return_ip = ip;
	if (likely(regs->cx == ip && regs->r11 == regs->flags))
		return CALL_VALID | *nr;

	struct task_struct *task = bpf_get_current_task_btf();

	return call_numbered(task, *nr);
}

/* Interrupts and faults set orig_ax to -1. */
static __always_inline bool came_by_call(struct task_struct *task)
{
	return (long)saved_regs(task)->orig_ax != -1 && makes_calls(task);
}

static __always_inline __u64 saved_call(struct task_struct *task)
{
	return call_numbered(task, saved_regs(task)->orig_ax);
}

/* The entry code sets ax to -ENOSYS, and it stays so until the call's result replaces it. */
static __always_inline __u64 pending_call(struct task_struct *task)
{
	struct pt_regs *regs = saved_regs(task);

	if ((long)regs->orig_ax == -1 || (long)regs->ax != -ENOSYS || !makes_calls(task))
		return 0;
	return call_numbered(task, regs->orig_ax);
}

/*
 * socketcall() has the arguments in an array. Only the running task's memory can be read, so for
 * any other they are all -1. It is global, so that it is verified once.
 */
__noinline __u32 compat_argument(__u64 address, __u32 index)
{
	struct pt_regs *regs = (void *)address;
	__u32 value = -1;

	if (BPF_CORE_READ(regs, orig_ax) != IA32_SOCKETCALL)
		return index == 0   ? BPF_CORE_READ(regs, bx)
		       : index == 1 ? BPF_CORE_READ(regs, cx)
		       : index == 2 ? BPF_CORE_READ(regs, dx)
		       : index == 3 ? BPF_CORE_READ(regs, si)
		       : index == 4 ? BPF_CORE_READ(regs, di)
				    : BPF_CORE_READ(regs, bp);
	if (address != address_of(saved_regs(bpf_get_current_task_btf())) ||
	    bpf_probe_read_user(&value, sizeof(value),
				(__u32 *)(__u64)(__u32)BPF_CORE_READ(regs, cx) + index))
		return -1;
	return value;
}

static __always_inline __u64 call_argument(struct pt_regs *regs, __u64 call, int index)
{
	if (unlikely(call & CALL_COMPAT))
		return compat_argument(address_of(regs), index);
	return index == 0   ? regs->di
	       : index == 1 ? regs->si
	       : index == 2 ? regs->dx
	       : index == 3 ? regs->r10
	       : index == 4 ? regs->r8
			    : regs->r9;
}

/* syscall_rollback() puts the call's number back into ax. */
static __always_inline bool was_rolled_back(struct task_struct *task, long result)
{
	return result == (__u32)saved_regs(task)->orig_ax;
}

static __always_inline bool is_audited(struct task_struct *task)
{
	__u64 work = ((struct task_struct___x86 *)task)->thread_info.syscall_work;

	return work >> bpf_core_enum_value(enum syscall_work_bit, SYSCALL_WORK_BIT_SYSCALL_AUDIT) &
	       1;
}

static __always_inline void user_registers(struct pt_regs *regs, __u64 *registers)
{
	registers[0] = regs->ip;
	registers[1] = regs->sp;
	registers[2] = regs->bp;
	registers[3] = regs->bx;
	registers[4] = regs->di;
	registers[5] = regs->cx;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return ((struct task_struct___x86 *)task)->thread.fsbase;
}

static __always_inline bool in_user_mode(const struct interrupted_regs *regs)
{
	return regs->cs & 3;
}

/* `sysret` returns to the address in cx, and the other ways out to the one that sys_enter saw. */
static __always_inline bool just_returned(const struct interrupted_regs *regs, __u64 return_ip)
{
	__u64 ip = regs->ip, cx = regs->cx;

	return ip == cx || ip == return_ip;
}

#define RESUME_FLAG (1 << 16)
#define REP_PREFIX 0xf3

/* A fault sets the flag until its instruction is done. So does an interrupt in a repeated one. */
static __always_inline bool awaits_retry(const struct interrupted_regs *regs)
{
	__u8 first = 0;

	return regs->flags & RESUME_FLAG &&
	       !bpf_probe_read_user(&first, sizeof(first), (void *)regs->ip) && first != REP_PREFIX;
}

/* A string instruction stores where di points. */
static __always_inline __u64 copy_destination(const struct interrupted_regs *regs)
{
	return regs->di;
}

static __always_inline bool unwinds_by_frame_pointers(void)
{
	return !bpf_core_type_exists(struct orc_entry);
}

/*
 * ORC gives up inside a retpoline. There the top word of the stack comes from the thunk's own call,
 * and the next is the return address. A function without a frame has its return address on top, or
 * under the frame pointer that it has just pushed.
 */
static __always_inline __u64 hidden_caller(const struct interrupted_regs *regs)
{
	__u64 top[2] = { 0 }, bp = regs->bp;

	bpf_probe_read_kernel(top, sizeof(top), (void *)regs->sp);
	return unwinds_by_frame_pointers() && top[0] != bp ? top[0] : top[1];
}

#define CALL_OPCODE 0xe8

static __always_inline __u64 called_before(__u64 return_address)
{
	struct __attribute__((packed)) {
		__u8 opcode;
		__s32 distance;
	} instruction;

	bpf_probe_read_kernel(&instruction, sizeof(instruction),
			      (void *)return_address - sizeof(instruction));
	return instruction.opcode == CALL_OPCODE ? return_address + instruction.distance : 0;
}
