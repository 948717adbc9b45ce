/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The events from which flame graphs are made. */
#pragma once

#include "bpf/core/shared/events.h"
#include "bpf/core/shared/user_stack.h"

enum stack_kind {
	STACK_SAMPLE,
	STACK_WAIT_BEGIN,
	STACK_WAIT_END
};

/* Every stack event starts with this. */
struct stack_head {
	__u32 kind;
	__u32 task; /* tells threads apart; it may not be the id that the user sees */
	__u64 time_ns;
};

struct wait_end_event {
	struct stack_head head;
	__u64 runq_ns;
	__u64 throttled_ns; /* of runq_ns */
	__u64 flags;	    /* of enum stack_flag, with those that only the waking showed */
};

struct stack_event {
	struct stack_head head;
	struct sample_event kernel;
	struct program_stack program;
};
