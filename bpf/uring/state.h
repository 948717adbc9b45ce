/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that io_uring has in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

#define CACHED_REQUESTS 64

struct uring_cpu {
	struct cached_row rows[CACHED_REQUESTS];
	__u32 request_record; /* of the latest submission, until a completion follows */
	__u32 last_cqe_skip;  /* 1 + the slot of the latest request, if it skips its CQE; or 0 */
	struct skip_count submissions;
	struct skip_count completions;
};

/* Of the requests that a record counts in `calls`. */
struct uring_record {
	__u64 polled;
	__u64 offloaded;
	__u64 multishot;
};
