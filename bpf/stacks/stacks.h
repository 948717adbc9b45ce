/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Whole stacks for a flame graph. Unless they are asked for, the verifier drops all of this. */
#pragma once

#include "bpf/core/user_stack.h"
#include "bpf/stacks/shared.h"

const volatile bool sends_stacks, sends_wait_stacks;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} stacks SEC(".maps");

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
	/* The parts are most of a stack's bytes, and are left out before an event would be lost. */
	bool has_room = 2 * bpf_ringbuf_query(&stacks, BPF_RB_AVAIL_DATA) <
			bpf_ringbuf_query(&stacks, BPF_RB_RING_SIZE);
	struct ticket ticket =
		has_room ? send_stack_parts(task, RING_OF_STACKS) : (struct ticket){ 0 };
	struct stack_event *event = bpf_ringbuf_reserve(&stacks, sizeof(*event), 0);

	if (!event) {
		atomic_add(status.lost, 1);
		return;
	}
	fill_head(&event->head, task, kind, bpf_ktime_get_ns());
	__builtin_memcpy(&event->kernel, sample, __builtin_offsetof(struct sample_event, frames));
	event->kernel.depth = take_frames(context, event->kernel.frames, 0);
	take_program_stack(context, task, &event->program);
	event->program.ticket = ticket;
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

static __always_inline void stacks_wait_began(void *context, struct task_struct *task,
					      const struct call *call)
{
	struct sample_event *where = sends_wait_stacks ? only_value(&sample_scratch) : NULL;

	/* Interrupts are off here, so no sample can be using the scratch space. */
	if (!where)
		return;
	where->row_id = call->wait_row_id;
	where->request = where->fault_site = 0;
	where->flags = (call->wait_row_id == ROW_OUTSIDE ? 0 : STACK_IN_CALL) | STACK_WAITING |
		       call->wait_flags;
	send_stack(context, task, STACK_WAIT_BEGIN, where);
}

static __always_inline void stacks_wait_ending(struct task_struct *task, const struct call *call,
					       __u64 runnable_ns, __u64 throttled_ns)
{
	if (!sends_wait_stacks)
		return;

	__u64 now = bpf_ktime_get_ns();
	struct wait_end_event event = { .runq_ns = runnable_ns ? now - runnable_ns : 0,
					.throttled_ns = throttled_ns,
					.flags = call->wait_flags };

	fill_head(&event.head, task, STACK_WAIT_END, now);
	if (bpf_ringbuf_output(&stacks, &event, sizeof(event), BPF_RB_NO_WAKEUP))
		atomic_add(status.lost, 1);
}

/* A flame graph shows only time in the kernel. A sample just after a call or a fault counts as
 * that. */
static __always_inline void stacks_sample_sent(void *context, struct task_struct *task,
					       const struct sample_event *event)
{
	if (sends_stacks &&
	    (event->flags & (STACK_IN_USER | STACK_RETURNING | STACK_AFTER_FAULT)) != STACK_IN_USER)
		send_stack(context, task, STACK_SAMPLE, event);
}
