/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Counting the target's events for which the kernel skipped our program: see bpf/core/variants.h.
 * It skips a classic one only while another process is preempted inside a map command of bpf(2).
 *
 * The kernel counts each program's skips on each CPU. What those counters gain while a target runs
 * is exactly what that target's figures lack.
 */
#pragma once

#include "bpf/core/call_state.h"
#include "bpf/core/files.h"

const volatile bool counts_skips;

/* For each program, how far its counter is from the same CPU's state; or 0. */
__u64 skip_counters[SKIP_KINDS];

/*
 * The loader runs this for each program, with its enum skip_kind, its descriptor and that of
 * `cpus`. All per-CPU data lies alike on every CPU, so a distance between two pieces holds for
 * each.
 */
SEC("?raw_tp")
int find_skip_counter(__u64 *arguments)
{
	struct task_struct *loader = bpf_get_current_task_btf();
	struct file *program_file = file_at(loader, arguments[1]);
	struct file *map_file = file_at(loader, arguments[2]);
	struct bpf_prog *program = BPF_CORE_READ(program_file, private_data);
	struct bpf_array *array = BPF_CORE_READ(map_file, private_data);
	struct bpf_prog_stats *stats = BPF_CORE_READ(program, stats);
	__u64 kind = arguments[0], state = 0;

	bpf_probe_read_kernel(&state, sizeof(state), &array->pptrs);
	if (stats && kind < SKIP_KINDS)
		skip_counters[kind] = (__u64)&stats->misses - state;
	return 0;
}

/*
 * How far a program's counter has grown on this CPU since the last time. A sample can interrupt
 * this, and the exchange gives the gain to only one of the two.
 */
static __always_inline __u64 new_skips(struct cpu_state *cpu, enum skip_kind kind,
				       struct skip_count *skips)
{
	__u64 count;

	if (!skip_counters[kind] ||
	    bpf_probe_read_kernel(&count, sizeof(count),
				  (void *)address_of(cpu) + skip_counters[kind]) ||
	    count == skips->seen)
		return 0;
	return count - __sync_lock_test_and_set(&skips->seen, count);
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

	__u64 entries = new_skips(cpu, SKIP_ENTER, &cpu->entries);
	__u64 exits = new_skips(cpu, SKIP_EXIT, &cpu->exits);
	bool is_target = cpu->traced && !is_held(&cpu->call, task);

	hook_count_skips(cpu, is_target);
	if (!is_target || (!entries && !exits))
		return false;
	cpu->entries.lacked += entries;
	cpu->exits.lacked += exits;
	if (cpu->call.state == STATE_HELD)
		cpu->call.group = hook_task_group(task);
	call_skipped(&cpu->call);
	hook_calls_skipped(cpu, task);
	return true;
}

static __always_inline bool notice_skips(void)
{
	return counts_skips && count_skips();
}
