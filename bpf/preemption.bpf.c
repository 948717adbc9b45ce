// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The trial that finds whether this kernel preempts a raw tracepoint's program. */
#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define MOST_TURNS (1 << 23) /* that bpf_loop() allows */

__u64 tester;	   /* the loader's thread */
__u64 patience_ns; /* how long to wait for a preemption */
bool armed;	   /* until the program has run for the tester */
bool possible;	   /* migration is off, which only a preemptible program needs */
bool preempted;

struct wait {
	__u64 end_ns;
	unsigned long switches;
};

static long watch_for_switch(__u32 turn, struct wait *wait)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_late = bpf_ktime_get_ns() > wait->end_ns;

	preempted = task->nivcsw != wait->switches;
	return preempted || is_late;
}

/* The loader first runs it without a tracepoint, to make itself known. */
SEC("raw_tp")
int await_preemption(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!tester)
		tester = bpf_get_current_pid_tgid();
	if (!armed || tester != bpf_get_current_pid_tgid())
		return 0;
	armed = false;
	possible = !bpf_core_field_exists(task->migration_disabled) || task->migration_disabled;

	struct wait wait = { bpf_ktime_get_ns() + patience_ns, task->nivcsw };

	if (possible)
		bpf_loop(MOST_TURNS, watch_for_switch, &wait, 0);
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
