/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Taking the program's side of the running thread's stack. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/core/members.h"

/*
 * The stack is copied page by page, because it may end before STACK_COPY_BYTES. A page that cannot
 * be read is not always its end: a large buffer that was never touched has no pages yet.
 */
static __always_inline void copy_user_stack(struct stack_copy *copy, struct task_struct *task)
{
	user_registers(saved_regs(task), copy->registers);
	copy->base = PT_REGS_SP(saved_regs(task)) & ~(PAGE_BYTES - 1ULL);
	copy->size = 0;
	for (int at = 0; at < STACK_COPY_BYTES; at += PAGE_BYTES)
		if (!bpf_probe_read_user(copy->bytes + at, PAGE_BYTES, (void *)copy->base + at))
			copy->size = at + PAGE_BYTES;
}

static __always_inline __u16 take_frames(void *context, __u64 *frames, __u64 flags)
{
	long size = bpf_get_stack(context, frames, MAX_FRAMES * sizeof(*frames), flags);

	return size > 0 ? size / sizeof(*frames) : 0;
}

static __always_inline void take_program_stack(void *context, struct task_struct *task,
					       struct program_stack *program)
{
	program->pid = visible_id(BPF_CORE_READ(task, group_leader, thread_pid));
	bpf_core_read_str(program->comm, sizeof(program->comm), &task->comm);
	program->depth = take_frames(context, program->frames, BPF_F_USER_STACK);
}
