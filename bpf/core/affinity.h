/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finding the CPUs on which the target's threads can run. */
#pragma once

#include "bpf/core/members.h"
#include "bpf/core/shared/affinity.h"

const volatile __u32 cpu_words; /* how many of CPU_WORDS this machine has */

struct affinity affinity;

/* The kernel keeps a thread's cpuset in this mask too. */
static __always_inline __u64 allowed_word(struct task_struct *task, __u64 word)
{
	const __u64 *mask = (void *)address_of(task) + bpf_core_field_offset(task->cpus_mask);
	__u64 cpus;

	bpf_probe_read_kernel(&cpus, sizeof(cpus), mask + word);
	return cpus;
}

/*
 * Joining a cpuset allows a thread all of its CPUs, isolated or not. So an isolated one counts only
 * for a thread that is on it, or that is allowed no other kind.
 */
SEC("iter/task")
int collect_cpus(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	__u64 ordinary = 0;

	if (!task || task->exit_state || !(scope_is_open() || thread_of(task)) ||
	    !may_be_traced(task))
		return 0;
	look_for_debugger(task);
	for (__u32 word = 0; word < cpu_words && word < CPU_WORDS; word++) {
		__u64 cpus = allowed_word(task, word) & ~affinity.isolated[word];

		affinity.usable[word] |= cpus;
		ordinary |= cpus;
	}
	for (__u32 word = 0; !ordinary && word < cpu_words && word < CPU_WORDS; word++)
		affinity.usable[word] |= allowed_word(task, word);

	/* A sleeper that has been barred from its CPU leaves it only when it wakes. */
	__u32 cpu = task->wake_cpu;
	__u64 word = cpu / CPUS_PER_WORD % CPU_WORDS;

	affinity.usable[word] |= allowed_word(task, word) & 1ULL << cpu % CPUS_PER_WORD;
	return 0;
}
