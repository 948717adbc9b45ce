/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The member that following waits to their roots has in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

struct roots_cpu {
	__u64 paid_ns; /* as in bpf/core/sleeps.h */
};
