/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that --by has in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

#define TAG_UNREAD 1 /* the call's group was GROUP_UNREAD */

struct groups_call {
	/* Unless it is 0, `record` is only a stand-in: TAG_UNREAD, or the tag of a row without
	 * room. */
	__u32 uncounted;
};
