/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Whole stacks for a flame graph. Unless they are asked for, the verifier drops all of this. */
#pragma once

#include "bpf/groups/groups.h"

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

static __always_inline void fill_head(struct stack_head *head, struct task_struct *task,
				      enum stack_kind kind, __u64 now)
{
	head->kind = kind;
	head->time_ns = now;
	head->task = task->pid;
}

/* Sends the running task's stacks. All of `sample` is sent but its frames, which are taken anew. */
static __always_inline void send_stack(void *context, struct task_struct *task,
				       enum stack_kind kind, const struct sample_event *sample)
{
	struct stack_event *event =
		copies_stacks
			? bpf_ringbuf_reserve(&stacks, sizeof(*event), 0)
			: bpf_ringbuf_reserve(&stacks,
					      __builtin_offsetof(struct stack_event, copy.base), 0);

	if (!event) {
		atomic_add(status.lost, 1);
		return;
	}
	fill_head(&event->head, task, kind, bpf_ktime_get_ns());
	__builtin_memcpy(&event->kernel, sample, __builtin_offsetof(struct sample_event, frames));
	event->kernel.depth = take_frames(context, event->kernel.frames, 0);
	take_program_stack(context, task, &event->program);
	if (copies_stacks)
		copy_user_stack(&event->copy, task);
	else
		user_registers(saved_regs(task), event->copy.registers);
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

static __always_inline void send_wait_stack(void *context, struct task_struct *task,
					    const struct call *call)
{
	struct sample_event *where = only_value(&sample_scratch);

	/* Interrupts are off here, so no sample can be using the scratch space. */
	if (!where)
		return;
	where->row_id = call->wait_row_id;
	where->request = 0;
	where->flags = STACK_IN_CALL | STACK_WAITING | call->wait_flags;
	send_stack(context, task, STACK_WAIT_BEGIN, where);
}

static __always_inline void send_wait_end(struct task_struct *task, __u64 runnable_ns,
					  __u64 throttled_ns)
{
	__u64 now = bpf_ktime_get_ns();
	struct wait_end_event event = { .runq_ns = runnable_ns ? now - runnable_ns : 0,
					.throttled_ns = throttled_ns };

	fill_head(&event.head, task, STACK_WAIT_END, now);
	if (bpf_ringbuf_output(&stacks, &event, sizeof(event), BPF_RB_NO_WAKEUP))
		atomic_add(status.lost, 1);
}
