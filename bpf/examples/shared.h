/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs tell of a call that was drawn as an example. */
#pragma once

#include "bpf/examples/state.h"
#include "bpf/groups/shared.h"

#define EXAMPLE_UNIT 1024 /* the weight of one call */

struct listener {
	__u64 id;
	__u32 drops; /* since it was made */
	__u32 queued;
	__u32 backlog;
};

struct example {
	__u64 call;
	__u64 weight;
	__u32 pid;
	__u16 kind; /* an enum example_kind */
	__u16 pattern;
	__u32 descriptors; /* for PATTERN_SCANNED */
	struct listener listener;
	struct padded_label file; /* only as much of its text is sent as is used */
};

/* A mapping that tells which program a process runs. */
struct telling_mapping {
	__u64 is_go_heap;
	char file[56]; /* the last name of its path, if it holds code */
};
