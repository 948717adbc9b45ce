/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs tell of who had a CPU while one of the target's threads waited for it. */
#pragma once

#include "bpf/core/shared/rows.h"

enum holder {
	HOLDER_NOBODY, /* the CPU was waking up from idle */
	HOLDER_TOOL,
	HOLDER_TARGET,
	HOLDER_BYSTANDER,
};

struct rival_event {
	__u64 ns; /* the waiting that it stands for */
	__u64 cgroup_id;
	__u32 pid;	  /* 0 if it has exited, or if the loader's pid namespace cannot see it */
	__u16 holder;	  /* an enum holder */
	__u16 is_outside; /* the wait was in no call */
	char comm[16];	  /* of its process */
};
