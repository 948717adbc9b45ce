/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs and their loader tell each other about cgroups. */
#pragma once

#include "bpf/core/shared/rows.h"

#define CGROUP_PATH_BYTES 1024 /* the tracepoints cut a path there */

/* A cgroup of v2 has been made or removed. */
struct cgroup_event {
	__u64 id;
	__u64 removed;
	char path[CGROUP_PATH_BYTES];
};

/* A cgroup's own name, filled up with zeros. */
union cgroup_name {
	char text[256];
	__u64 words[32];
};

static inline __u64 cgroup_name_hash(const union cgroup_name *name)
{
	__u64 hash = 0;

	for (unsigned int i = 0; i < sizeof(name->words) / sizeof(*name->words); i++) {
		hash = (hash ^ name->words[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	return hash | 1;
}

#define AWAITED_NAMES 256

/* A cgroup that is made under one of these names joins the target, before anything runs in it. */
struct awaited_cgroups {
	__u64 hashes[AWAITED_NAMES];
	__u64 root_id; /* unless `depth` is 0, it must also be that far below this one */
	__u32 depth;
};

#define QUOTA_SLOTS 61

/* A cgroup whose quota has held the target's threads back. */
struct spent_quota {
	__u64 cgroup_id;   /* 0 for a free slot */
	__u64 thousandths; /* of a CPU */
	__u64 held_ns;
};
