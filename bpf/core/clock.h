/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How the loader's clock differs from that of the programs, which no time namespace shifts. */
#pragma once

#include "bpf/core/maps.h"

#define NS_PER_S 1000000000LL

/*
 * The loader runs this once, and attaches it nowhere. /proc/self/timens_offsets would not do: it is
 * of the namespace that a process's children get, which need not be its own.
 */
SEC("raw_tp")
int read_clock_offset(void *context)
{
	struct task_struct *loader = bpf_get_current_task_btf();
	struct time_namespace *namespace = BPF_CORE_READ(loader, nsproxy, time_ns);

	if (bpf_core_field_exists(namespace->offsets))
		status.clock_offset_ns =
			BPF_CORE_READ(namespace, offsets.monotonic.tv_sec) * NS_PER_S +
			BPF_CORE_READ(namespace, offsets.monotonic.tv_nsec);
	return 0;
}
