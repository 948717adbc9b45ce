/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What only a kernel that preempts programs needs. bpf/core/variants.h explains that. */
#pragma once

#include "bpf/state.h"

/*
 * The kfuncs that the variants call. libbpf would look for each on every kernel, and then in every
 * module, which needs CAP_SYS_ADMIN. So the programs call helpers with these numbers, which do not
 * exist, and the loader rewrites those calls in the variants that it loads.
 */
enum kfunc {
	KFUNC_FIRST = 0x6b660000,
	KFUNC_PREEMPT_DISABLE = KFUNC_FIRST,
	KFUNC_PREEMPT_ENABLE,
	KFUNC_RDONLY_CAST,
	KFUNC_TASK_FROM_PID,
	KFUNC_TASK_RELEASE,
	KFUNC_END
};

enum map_command {
	MAP_LOOKUP,
	MAP_UPDATE,
	MAP_DELETE
};

/* The arguments of a program in bpf/core/map_access.h, and its result. */
struct map_buffer {
	__u32 command;
	__u32 cpu;
	__u64 key[sizeof(struct row_key) / sizeof(__u64)];
	char value[sizeof(struct cpu_state)];
};
