/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Making and keeping the labels that name groups. */
#pragma once

#include "bpf/core/members.h"
#include "bpf/core/records.h"
#include "bpf/groups/subjects.h"

/* From a group to its label. */
MAP(labels, HASH, __u64, struct label, 0, 0);
ACCESSOR(labels)

static __always_inline void describe_task(struct task_struct *task, struct label *label)
{
	label->pid = visible_id(BPF_CORE_READ(task, group_leader, thread_pid));
	label->tid = visible_id(BPF_CORE_READ(task, thread_pid));
	bpf_core_read_str(label->comm, sizeof(label->comm), &task->comm);
}

/* It is global, like the next, so that its loop is verified once. */
__noinline int clear_label(struct label *label)
{
	for (int word = 0; label && word < sizeof(*label) / sizeof(__u64); word++)
		((volatile __u64 *)label)[word] = 0;
	return 0;
}

__noinline __u64 hash_label(const struct label *label)
{
	__u64 hash = 1;

	for (int word = 0; label && word < sizeof(*label) / sizeof(__u64); word++)
		hash = mix(hash, ((const __u64 *)label)[word]);
	return (hash & (GROUP_REST - 1)) | 1;
}

MAP(label_scratch, PERCPU_ARRAY, __u32, struct padded_label, SCRATCH_COUNT, 0);
MAP(long_names, HASH, __u64, struct name, 0, 0);
ACCESSOR(long_names)

static __always_inline struct padded_label *blank_label(__u32 user)
{
	__u32 index = user & SCRATCH_MASK;
	struct padded_label *padded = bpf_map_lookup_elem(&label_scratch, &index);

	if (padded)
		clear_label(&padded->label);
	return padded;
}

static __always_inline bool keep_label(__u64 group, const struct label *label, __u32 user)
{
	return bpf_map_lookup_elem(&labels, &group) ||
	       (has_room_for_groups(user) &&
		(!bpf_map_update_elem(&labels, &group, label, BPF_NOEXIST) ||
		 bpf_map_lookup_elem(&labels, &group)));
}

/*
 * A group is a hash of its label, so a file that is deleted and made again keeps its row. It has
 * GROUP_REST if there was no room for the label.
 */
static __always_inline __u64 group_of_label(const struct label *label, __u32 user)
{
	__u64 group = hash_label(label);

	return keep_label(group, label, user) ? group : group | GROUP_REST;
}

static __always_inline bool keep_long_name(__u64 hash, __u32 user)
{
	struct name *name = scratch_name(user);

	if (name)
		bpf_map_update_elem(&long_names, &hash, name, BPF_NOEXIST);
	return bpf_map_lookup_elem(&long_names, &hash);
}

__noinline __u64 label_cgroup(__u64 address, __u32 user)
{
	struct padded_label *padded = blank_label(user);
	struct cgroup *cgroup = (void *)address;

	if (!padded)
		return GROUP_OTHER;
	padded->label.form = FORM_PATH;
	for (int depth = 0; depth < MAX_CGROUP_DEPTH; depth++) {
		struct cgroup *parent = BPF_CORE_READ(cgroup, self.parent, cgroup);

		if (!parent)
			return group_of_label(&padded->label, IS_REST);
		if (!add_name(padded, (__u64)BPF_CORE_READ(cgroup, kn, name)))
			break;
		cgroup = parent;
	}
	padded->label.cut = true;
	return group_of_label(&padded->label, IS_REST);
}
