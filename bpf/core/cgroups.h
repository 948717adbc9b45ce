/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Cgroups that come and go: telling the loader of them, and following a target by its name. */
#pragma once

#include "bpf/core/members.h"

const volatile bool awaits_cgroups;
struct awaited_cgroups awaited_cgroups;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} cgroup_events SEC(".maps");

static __always_inline bool is_of_v2(struct cgroup *cgroup)
{
	return !BPF_CORE_READ(cgroup, root, hierarchy_id);
}

static __always_inline int send_cgroup(struct cgroup *cgroup, const char *path, bool removed)
{
	struct cgroup_event *event =
		is_of_v2(cgroup) ? bpf_ringbuf_reserve(&cgroup_events, sizeof(*event), 0) : NULL;

	if (!event)
		return 0;
	event->id = BPF_CORE_READ(cgroup, kn, id);
	event->removed = removed;
	bpf_probe_read_kernel_str(event->path, sizeof(event->path), path);
	bpf_ringbuf_submit(event, 0);
	return 0;
}

static __noinline bool has_awaited_name(struct cgroup *cgroup)
{
	union cgroup_name name = { .words = { 0 } };

	bpf_probe_read_kernel_str(name.text, sizeof(name.text), BPF_CORE_READ(cgroup, kn, name));

	__u64 hash = cgroup_name_hash(&name);

	for (int i = 0; i < AWAITED_NAMES; i++)
		if (awaited_cgroups.hashes[i] == hash)
			return true;
	return false;
}

/* A user's systemd, or a container's, may have a unit of the same name further down. */
__noinline int has_awaited_depth(__u64 address)
{
	struct cgroup *cgroup = (void *)address;

	for (__u32 depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
		if (depth == awaited_cgroups.depth)
			return !depth || BPF_CORE_READ(cgroup, kn, id) == awaited_cgroups.root_id;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

SEC("?tp_btf/cgroup_mkdir")
int BPF_PROG(on_cgroup_made, struct cgroup *cgroup, const char *path)
{
	if (awaits_cgroups && is_of_v2(cgroup) && has_awaited_name(cgroup) &&
	    has_awaited_depth(address_of(cgroup)) && !cgroup_is_target(address_of(cgroup)))
		control.cgroup_ids[__sync_fetch_and_add(&control.cgroups_added, 1) %
				   TARGET_CGROUPS] = BPF_CORE_READ(cgroup, kn, id);
	return send_cgroup(cgroup, path, false);
}

SEC("?tp_btf/cgroup_rmdir")
int BPF_PROG(on_cgroup_removed, struct cgroup *cgroup, const char *path)
{
	return send_cgroup(cgroup, path, true);
}
