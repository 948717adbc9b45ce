/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs on page faults and their loader tell each other. */
#pragma once

#include "bpf/groups/shared.h"

/* One fault in so many runs a program. It is prime, so that few loops keep step with it. */
#define FAULT_PERIOD 7

#define INSTRUCTION_BYTES 16

/* A sampled fault. With both counts 0, it only names the file of a sample or a sleep. */
struct fault_event {
	__u64 site;
	__s32 minor; /* how many faults it stands for; below 0 to take back one that proved major */
	__u32 major;
	__u32 is_by_timer; /* it is the fault that a sample of CPU time met */
	/* Where `may_store` is set, user space finds from the next two whether it was a store. */
	__u16 may_store;
	__u16 is_at_destination; /* see copy_destination() */
	unsigned char instruction[INSTRUCTION_BYTES];
	struct padded_label file; /* only as much of its text is sent as is used */
};

struct fault_rules {
	__u32 counts;	 /* whether to keep the exact total of minor faults */
	__u32 task_type; /* of task_struct in the kernel's BTF, or 0 without bpf_rdonly_cast() */
};
