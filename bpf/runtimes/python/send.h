/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sends the running thread's Python frames, and the code of those that the tool does not have. */
#pragma once

#include "bpf/core/user_stack.h"

#define WALK_STEP __noinline
#define WALK_IS_ON reads_runtimes
#define read_target(to, size, address) bpf_probe_read_user(to, size, (void *)(address))

#include "bpf/runtimes/python/walk.h"

MAP(python_walks, ARRAY, __u32, struct python_walk, 0, 0);
MAP(sent_codes, LRU_HASH, __u64, __u8, 0, 0);

/* The key is noted last, so that no other CPU's frames can get ahead of their code. */
__noinline int python_send_code(struct python_walk *walk, __u32 ring)
{
	/* Older kernels take a key only from the stack or from a map. */
	__u64 key = reads_runtimes && walk ? walk->key : 0;

	if (!key || bpf_map_lookup_elem(&sent_codes, &key))
		return 0;

	__u64 size = python_read_code(walk);

	if (!size)
		return 0;
	size = opaque(size);
	if (size <= sizeof(walk->record) && !hook_send_stack_part(ring, &walk->record, size))
		bpf_map_update_elem(&sent_codes, &key, &(__u8){ 0 }, BPF_ANY);
	return 0;
}

__noinline int python_find_frames(struct python_walk *walk)
{
	return reads_runtimes && python_begin(walk);
}

__noinline int python_send_frames(__u32 ring, __u32 serial)
{
	__u32 slot = stack_slot(ring);
	struct python_walk *walk =
		reads_runtimes ? bpf_map_lookup_elem(&python_walks, &slot) : NULL;

	if (!walk)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();

	walk->block_address = thread_block(task);
	if (!python_find_frames(walk))
		return 0;
	walk->salt = mix(mix(mix(task->tgid, BPF_CORE_READ(task, mm, start_stack)), ring),
			 user_stack_control.key_salts[ring % STACK_RINGS]);
	walk->stack.kind = SENT_INTERPRETED;
	walk->stack.ticket = (struct ticket){ bpf_get_smp_processor_id(), serial };
	for (int step = 0; step < PYTHON_MOST_STEPS && python_step(walk); step++)
		python_send_code(walk, ring);

	__u64 size = opaque(python_end(walk));

	if (size <= sizeof(walk->stack))
		hook_send_stack_part(ring, &walk->stack, size);
	return 0;
}
