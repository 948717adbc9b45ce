/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that --by has in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

struct groups_call {
	__u32 uncounted; /* its group was GROUP_UNREAD, so its `record` is only a stand-in */
};
