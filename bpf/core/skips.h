/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Counting the target's events for which the kernel skipped our program: see bpf/core/variants.h.
 * It skips a classic one only while another process is preempted inside a map command of bpf(2).
 *
 * The kernel counts each program's skips on each CPU. What those counters gain while a target runs
 * is exactly what that target's figures lack.
 */
#pragma once

#include "bpf/light/call_windows.h"

const volatile bool counts_skips;

/* For each program, how far its counter is from the same CPU's state; or 0. */
__u64 skip_counters[SKIP_KINDS];

/*
 * The loader runs this once, with the descriptors of the programs and then that of `cpus`. All
 * per-CPU data lies alike on every CPU, so a distance between two pieces holds for each.
 */
SEC("?raw_tp")
int find_skip_counters(__u64 *descriptors)
{
	struct task_struct *loader = bpf_get_current_task_btf();
	struct file *file = file_at(loader, descriptors[SKIP_KINDS]);
	struct bpf_array *array = BPF_CORE_READ(file, private_data);
	__u64 state = 0;

	bpf_probe_read_kernel(&state, sizeof(state), &array->pptrs);
#pragma unroll
	for (int kind = 0; kind < SKIP_KINDS; kind++) {
		file = file_at(loader, descriptors[kind]);

		struct bpf_prog *program = BPF_CORE_READ(file, private_data);
		struct bpf_prog_stats *stats = BPF_CORE_READ(program, stats);

		if (stats)
			skip_counters[kind] = (__u64)&stats->misses - state;
	}
	return 0;
}

/* A sample can interrupt this, and the exchange gives the gain to only one of the two. */
static __always_inline __u64 new_skips(struct cpu_state *cpu, enum skip_kind kind)
{
	__u64 count;

	if (!skip_counters[kind] ||
	    bpf_probe_read_kernel(&count, sizeof(count),
				  (void *)address_of(cpu) + skip_counters[kind]) ||
	    count == cpu->skips_seen[kind])
		return 0;
	return count - __sync_lock_test_and_set(&cpu->skips_seen[kind], count);
}

/*
 * Adds the skips since the last time to this CPU's sums, if it runs a target. If they were of
 * calls, the thread may be in another call than we think, or in none, so this forgets it and
 * returns true.
 */
__noinline int count_skips(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = only_value(&cpus);

	if (!cpu)
		return false;

	__u64 calls = new_skips(cpu, SKIP_ENTER), results = new_skips(cpu, SKIP_EXIT);
	__u64 requests = new_skips(cpu, SKIP_SUBMIT), completions = new_skips(cpu, SKIP_COMPLETE);

	if (!cpu->traced || is_held(&cpu->call, task))
		return false;
	cpu->skipped.requests += requests;
	/* Either of a request's two programs is enough to find its result. */
	cpu->skipped.completions += requests < completions ? requests : completions;
	if (!calls && !results)
		return false;
	cpu->skipped.calls += calls;
	cpu->skipped.results += results;
	if (cpu->call.state == STATE_HELD)
		cpu->call.group = task_group(task);
	call_skipped(&cpu->call);
	cpu->timer.began_ns = 0;
	slow_timer_found(&cpu->timer, pending_call(task), bpf_ktime_get_ns());
	return true;
}

static __always_inline bool notice_skips(struct cpu_state *cpu)
{
	if (!counts_skips || !count_skips())
		return false;
	windows_calls_skipped(cpu);
	return true;
}
