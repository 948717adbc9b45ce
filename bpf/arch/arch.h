/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * All that the programs ask about a processor. A port is one header that defines these functions,
 * the kernel types that they read, and:
 *
 * - struct pt_regs, with what libbpf's PT_REGS_IP(), PT_REGS_SP() and PT_REGS_PARM1() read.
 * - PAGE_BYTES, the smallest size that a page can have.
 * - INTERRUPTED_SP and SIGNAL_CONTEXT_BYTES: how far after `uc_stack` a signal's frame has the
 * stack pointer, and the end of the general registers.
 * - THREAD_BLOCK_IS_BELOW: whether the C library keeps a thread's own data below thread_pointer().
 *
 * A call is returned as its number with CALL_VALID, and with CALL_COMPAT if it is a 32-bit one.
 */
#pragma once

#include "bpf/core/maps.h"

/* The user registers that a task saved when it last entered the kernel. */
static __always_inline struct pt_regs *saved_regs(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

/* io_uring's and vhost's threads make no calls, whatever their saved registers say. */
static __always_inline bool makes_calls(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER));
}

/*
 * The call that sys_enter announces. It also stores where that will return to. Every call of a
 * target runs this, so it should be cheap.
 */
static __u64 entered_call(struct pt_regs *regs, const volatile __u32 *nr, __u64 *return_ip);

/* Whether a task that is in the kernel came by a call, and not by an interrupt or a fault. */
static bool came_by_call(struct task_struct *task);

/* The call by which a task came into the kernel, whether or not that call has returned. */
static __u64 saved_call(struct task_struct *task);

/*
 * The call that a task in the kernel is inside and that has not returned, or else 0. The task may
 * be asleep, and no program need have seen it enter. Where a processor cannot tell that a call has
 * returned, answer with the call: the row is then charged for waits on the way back to user code.
 */
static __u64 pending_call(struct task_struct *task);

/*
 * One of a call's six arguments, from 0. `index` is a constant. It is also asked for at sys_exit,
 * when the result has been stored.
 */
static __u64 call_argument(struct pt_regs *regs, __u64 call, int index);

/* Whether `result` is no result, but what syscall_rollback() left when seccomp trapped the call. */
static bool was_rolled_back(struct task_struct *task, long result);

/* Whether the task's calls run audit's hooks. */
static bool is_audited(struct task_struct *task);

/* Fills the UNWIND_REGISTERS registers, in the order that the unwinder in user space expects. */
static void user_registers(struct pt_regs *regs, __u64 *registers);

/* The register by which a thread finds its own data. */
static __u64 thread_pointer(struct task_struct *task);

/* The registers at the start of struct bpf_perf_event_data, which is a sample's context. */
struct interrupted_regs;

static bool in_user_mode(const struct interrupted_regs *regs);

/* Whether a sample hit the first user instruction after a call. sys_enter saw `return_ip`. */
static bool just_returned(const struct interrupted_regs *regs, __u64 return_ip);

/* Whether a sample hit an instruction that has faulted and not run again yet, if the CPU tells. */
static bool awaits_retry(const struct interrupted_regs *regs);

/* Where the instruction would store, if it is one that copies memory. 0 if that is not known. */
static __u64 copy_destination(const struct interrupted_regs *regs);

/* Whether the kernel's unwinder skips the caller of a function that has set up no frame. */
static bool unwinds_by_frame_pointers(void);

/*
 * The return address that the unwinder misses there, or in a thunk. Elsewhere it can be any word.
 */
static __u64 hidden_caller(const struct interrupted_regs *regs);

/* The kernel function that was called just before this return address, or 0 if none shows. */
static __u64 called_before(__u64 return_address);

#if defined(__TARGET_ARCH_x86)
#include "bpf/arch/x86.h"
#elif defined(__TARGET_ARCH_arm64)
#include "bpf/arch/arm64.h"
#else
#error "bpf/arch/ has no header for this processor"
#endif
