/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Taking the program's side of the running thread's stack. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/core/members.h"
#include "bpf/core/shared/user_stack.h"

#define RED_ZONE_BYTES 128
#define HANDLER_STACK_BYTES (STACK_COPY_BYTES / 2)
#define SIGNAL_FRAME_STEPS 896 /* of 16 bytes: more than the largest set of saved registers */

/* With neither, the verifier drops all the code for the parts of a stack. */
const volatile bool copies_stacks, reads_runtimes;

struct user_stack_control user_stack_control;

struct copy_scratch {
	struct stack_copy copy;
	__u64 size;
};

/* It is too large for a map that has a value for each CPU. */
MAP(copy_scratch, ARRAY, __u32, struct copy_scratch, 0, 0);

static __always_inline __u32 stack_slot(__u32 ring)
{
	return user_stack_control.first_slots[ring % STACK_RINGS] + bpf_get_smp_processor_id();
}

/*
 * Adds the memory from `from` up to `to`, as far as there is room. It goes page by page, because a
 * page that cannot be read is not always the end: a large buffer may never have been touched.
 */
__noinline int add_to_copy(struct copy_scratch *scratch, __u64 from, __u64 to)
{
	if (!copies_stacks || !scratch)
		return 0;

	__u64 start = scratch->size - from;

	for (int page = 0; page <= STACK_COPY_BYTES / PAGE_BYTES; page++) {
		__u64 at = start + from, size = PAGE_BYTES - from % PAGE_BYTES;

		size = to - from < size ? to - from : size;
		barrier_var(at);
		barrier_var(size);
		if (at >= STACK_COPY_BYTES || !size || size > PAGE_BYTES)
			break;
		if (!bpf_probe_read_user(scratch->copy.bytes + at, size, (void *)from))
			scratch->size = at + size;
		from += size;
	}
	return 0;
}

/*
 * Returns where the kernel has described the alternate stack in the frame of the signal that
 * switched to it, or 0. That frame is at the top, below registers whose size varies.
 */
__noinline __u64 find_signal_frame(__u64 base, __u64 size)
{
	__u64 at = (base + size) & ~15ULL, words[3];

	for (int step = 0; copies_stacks && step < SIGNAL_FRAME_STEPS; step++) {
		at -= 16;
		bpf_probe_read_user(words, sizeof(words), (void *)at);
		if (!((words[0] ^ base) | (words[2] ^ size)))
			return at;
	}
	return 0;
}

/* The first thread's frames end at its arguments. Another's end where the C library keeps its own.
 */
static __always_inline __u64 stack_end(struct task_struct *task, __u64 sp)
{
	__u64 end = sp + STACK_COPY_BYTES, arguments = BPF_CORE_READ(task, mm, start_stack) + 16;

	if (arguments > sp && arguments < end)
		return arguments;
	return thread_pointer(task) > sp && thread_pointer(task) < end ? thread_pointer(task) : end;
}

/* The start of the THREAD_BLOCK_BYTES in which the C library keeps a thread's own data. */
static __always_inline __u64 thread_block(struct task_struct *task)
{
	return thread_pointer(task) - (THREAD_BLOCK_IS_BELOW ? THREAD_BLOCK_BYTES : 0);
}

/* Sends the stack above `sp`. Returns the serial of the ticket, or 0. */
__noinline __u32 send_copy(__u32 ring, __u64 sp)
{
	__u32 slot = stack_slot(ring);
	struct copy_scratch *scratch =
		copies_stacks ? bpf_map_lookup_elem(&copy_scratch, &slot) : NULL;

	if (!scratch)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_copy *copy = &scratch->copy;
	__u64 signal = sp - task->sas_ss_sp < task->sas_ss_size
			       ? find_signal_frame(task->sas_ss_sp, task->sas_ss_size)
			       : 0;

	copy->kind = SENT_COPY;
	copy->ticket = (struct ticket){ bpf_get_smp_processor_id(), copy->ticket.serial + 1 ?: 1 };
	copy->base = sp - RED_ZONE_BYTES;
	copy->second_at = scratch->size = 0;
	if (signal > sp && signal - sp < HANDLER_STACK_BYTES) {
		add_to_copy(scratch, copy->base, signal + SIGNAL_CONTEXT_BYTES);
		bpf_probe_read_user(&copy->second_base, sizeof(sp),
				    (void *)signal + INTERRUPTED_SP);
		copy->second_at = scratch->size;
		sp = copy->second_base;
	}
	copy->second_base = sp - RED_ZONE_BYTES;
	add_to_copy(scratch, copy->second_base, stack_end(task, sp));

	__u64 size = __builtin_offsetof(struct stack_copy, bytes) + scratch->size;

	barrier_var(size);
	if (size > sizeof(*copy) || hook_send_stack_part(ring, copy, size))
		return 0;
	return copy->ticket.serial;
}

/* It comes before the event takes its place in the ring. */
static __always_inline struct ticket send_stack_parts(struct task_struct *task, __u32 ring)
{
	if (!copies_stacks)
		return (struct ticket){ 0 };

	__u32 serial = send_copy(ring, PT_REGS_SP(saved_regs(task)));

	if (serial && reads_runtimes)
		hook_stack_copied(ring, serial);
	return (struct ticket){ bpf_get_smp_processor_id(), serial };
}

static __always_inline __u16 take_frames(void *context, __u64 *frames, __u64 flags)
{
	long size = bpf_get_stack(context, frames, MAX_FRAMES * sizeof(*frames), flags);

	return size > 0 ? size / sizeof(*frames) : 0;
}

/* All but the ticket. */
static __always_inline void take_program_stack(void *context, struct task_struct *task,
					       struct program_stack *program)
{
	program->pid = visible_id(BPF_CORE_READ(task, group_leader, thread_pid));
	program->tid = task->pid;
	bpf_core_read_str(program->comm, sizeof(program->comm), &task->comm);
	program->depth = take_frames(context, program->frames, BPF_F_USER_STACK);
	user_registers(saved_regs(task), program->registers);
}
