/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the function probes and their loader tell each other. */
#pragma once

#include "bpf/core/shared/rows.h"

union probe_cookie {
	struct {
		__u32 slot; /* of the probed function, in struct passes */
		/* For a `vfs` function: where the methods that it tries are in file_operations. */
		__u16 method_offsets[2];
	};
	__u64 word;
};

#define NO_METHOD 0 /* the first member of file_operations is `owner` */
#define PROBE_SLOTS 128

/* About how often any thread has entered each probed function. */
struct passes {
	__u64 of_slot[PROBE_SLOTS];
	__u64 in_batch;
	__u64 batch_start_ns;
};

/* After so many passes on a CPU, the loader is woken with the time that they took. */
#define BATCH_PASSES 2048

struct probe_control {
	__u32 attached; /* any probe may be, so a stack may hold its trampoline */
	__u32 probing;	/* all are, so their stamps can be used */
	__u32 has_kretprobes;
	__s64 stopwatch_cost_ns; /* as in struct control, if the clock starts at the dispatcher */
	__s64 inside_ns;	 /* of a pair of probes, the cost between their two stamps */
	__s64 vfs_outside_ns;	 /* the rest of a pair's cost, for a `vfs` function */
	__s64 method_outside_ns; /* and for a method */
} __attribute__((aligned(64)));

/* How many methods without a probe can wait for the loader at a time. */
#define WANTED_METHODS 16

/* A wanted method's address has, in place of its top byte, its word in struct file_operations. */
#define METHOD_SLOT_SHIFT 56
