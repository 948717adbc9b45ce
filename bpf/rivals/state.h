/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that rivals have in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

struct rivals_thread {
	__u32 last_cpu; /* 1 + the CPU that it last ran on, or 0 */
};

struct rivals_cpu {
	__u64 paid_ns; /* as in bpf/core/sleeps.h */
};
