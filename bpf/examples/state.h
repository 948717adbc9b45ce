/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that examples have in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

/* Each has a budget of its own, so that the common ones cannot crowd out the rare. */
enum example_kind {
	EXAMPLE_PLAIN,	  /* it tells only its process */
	EXAMPLE_PATTERN,  /* it tells the file or the number that its pattern is about */
	EXAMPLE_SLOW,	  /* it took long, and tells the name that it was given */
	EXAMPLE_LISTENER, /* it accepted a connection, and tells the state of the queue */
	EXAMPLE_KINDS
};

struct examples_call {
	__u8 is_due; /* it was timed, and has just ended */
	__u8 pattern;
	__u8 is_slow;
};

struct examples_cpu {
	__u64 paid_ns[EXAMPLE_KINDS]; /* see bpf/core/sleeps.h */
};
