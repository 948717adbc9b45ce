/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Counting the tracers on a syscall tracepoint, since another one changes what calls cost. */
#pragma once

#include "bpf/core/files.h"

#define MOST_TRACERS 8

/* The length of an array whose items start with a pointer, and whose last has NULL. */
static __always_inline int count_items(const void *first, __u32 item_bytes)
{
	int count = 0;

	for (void *item = NULL; first && count < MOST_TRACERS; count++)
		if (bpf_probe_read_kernel(&item, sizeof(item), first + count * item_bytes) || !item)
			break;
	return count;
}

/* The loader runs this, with the descriptor of our link and whether that is a classic one. */
SEC("raw_tp")
int count_tracers(__u64 *arguments)
{
	struct file *file = file_at(bpf_get_current_task_btf(), arguments[0]);
	void *link = BPF_CORE_READ(file, private_data);
	struct tracepoint *tracepoint = BPF_CORE_READ((struct bpf_raw_tp_link *)link, btp, tp);
	int count = 0;

	/* All classic programs share one of the tracepoint's functions. */
	if (arguments[1] && bpf_core_type_exists(struct bpf_perf_link)) {
		struct perf_event *event =
			BPF_CORE_READ((struct bpf_perf_link *)link, perf_file, private_data);
		struct bpf_prog_array *programs = BPF_CORE_READ(event, tp_event, prog_array);

		tracepoint = BPF_CORE_READ(event, tp_event, tp);
		count = count_items(programs->items,
				    bpf_core_type_size(struct bpf_prog_array_item)) -
			1;
	}
	return count + count_items(BPF_CORE_READ(tracepoint, funcs),
				   bpf_core_type_size(struct tracepoint_func));
}
