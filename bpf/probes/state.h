/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that function probes have in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

enum method_state {
	METHOD_UNREACHED,
	METHOD_PROBED,
	METHOD_UNPROBED
};

/* What the probes have seen of a timed call. */
struct layers {
	__s64 vfs_ns; /* including op_ns */
	__s64 op_ns;
	__s64 removed_ns; /* the probes' cost, kept apart so that only they write it */
	__s16 depth;	  /* how many probed functions it is in */
	__u8 method;
	__u8 dispatched;
	__u8 probing; /* the probes were on when it began */
};

struct probes_cpu {
	__s64 passes_to_skip; /* before a probe next counts */
};

/* Sums over a row's timed calls, each weighted as in the record's `timed`. */
struct probes_record {
	__u64 probed;	   /* those with the probes on */
	__u64 stamped;	   /* of `probed`, those in which a probe fired */
	__u64 opaque;	   /* of `probed`, those whose file's method had no probe */
	__u64 dispatch_ns; /* signed, like the next four */
	__u64 vfs_ns;
	__u64 op_ns;
	__u64 opaque_ns;
	__u64 removed_ns; /* the probes' cost */
};
