/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The groups of --by: which one a call belongs to, and the label that names it. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/files.h"
#include "bpf/records.h"

#define PID_BITS 22

static __always_inline bool groups_by_file(void)
{
	return grouping == BY_KIND || grouping == BY_FILE;
}

static __always_inline bool groups_by_task(void)
{
	return grouping == BY_THREAD || grouping == BY_PROCESS;
}

/* The struct upid of a pid for the namespace at this depth. */
static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

/*
 * Returns a task's id in the loader's pid namespace, or 0 if it has none there.
 * bpf_get_ns_current_pid_tgid() would fail for a task in a namespace nested below that one.
 */
static __always_inline __u32 visible_id(struct pid *pid)
{
	struct upid *upid = upid_at(pid, status.pid_level);

	if (BPF_CORE_READ(pid, level) < status.pid_level ||
	    (__u64)BPF_CORE_READ(upid, ns) != status.pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

/* The task that gives a thread's group its id and its name. */
static __always_inline struct task_struct *namesake(struct task_struct *task)
{
	return grouping == BY_PROCESS ? task->group_leader : task;
}

/* The group includes the start time, so that a task that reuses a pid gets rows of its own. */
static __always_inline __u64 task_group(struct task_struct *task)
{
	if (!groups_by_task())
		return GROUP_NONE;
	task = namesake(task);
	return (task->start_time << PID_BITS | task->pid) & GROUP_MASK;
}

/* Programs on one CPU can preempt one another, so each has a scratch label of its own. */
enum scratch_user {
	SCRATCH_ENTER,
	SCRATCH_EXIT,
	SCRATCH_SWITCH,
	SCRATCH_ITERATOR,
	SCRATCH_SAMPLE,
	SCRATCH_COUNT
};

MAP(label_scratch, PERCPU_ARRAY, __u32, struct roomy_label, SCRATCH_COUNT, 0);

static __always_inline struct roomy_label *blank_label(__u32 user)
{
	struct roomy_label *roomy = bpf_map_lookup_elem(&label_scratch, &user);

	for (int word = 0; roomy && word < sizeof(struct label) / sizeof(__u64); word++)
		((volatile __u64 *)roomy)[word] = 0;
	return roomy;
}

/* The last records are kept for calls without a group, and for each call's `(other)`. */
static __always_inline bool has_room_for_groups(void)
{
	return status.shared_records + UNGROUPED_RECORDS < shared_capacity;
}

static __always_inline bool keep_label(__u64 group, const struct label *label)
{
	return bpf_map_lookup_elem(&labels, &group) ||
	       (has_room_for_groups() &&
		(!bpf_map_update_elem(&labels, &group, label, BPF_NOEXIST) ||
		 bpf_map_lookup_elem(&labels, &group)));
}

/* A file's group is a hash of its label, so a file that is deleted and made again keeps its row. */
__noinline __u64 learn_file(__u64 file, __u64 identity, __u32 user)
{
	struct roomy_label *roomy = blank_label(user);
	__u64 group = 1;

	if (!roomy)
		return GROUP_OTHER;
	describe_file(file, roomy);
	for (int word = 0; word < sizeof(struct label) / sizeof(__u64); word++)
		group = mix(group, ((__u64 *)roomy)[word]);
	group = keep_label((group & GROUP_MASK) | 1, &roomy->label) ? (group & GROUP_MASK) | 1
								    : GROUP_OTHER;
	bpf_map_update_elem(&file_groups, &identity, &group, BPF_ANY);
	return group;
}

#define LOOK_ONLY (-1) /* Given as the scratch user, it keeps a new file from being learnt. */

static __noinline __u64 file_group(struct task_struct *task, __u64 call, int user)
{
	if (!(traits_of(call) & TRAIT_DESCRIPTOR))
		return GROUP_NONE;

	struct file *file = file_at(task, first_call_argument(saved_regs(task), call));

	if (!file)
		return GROUP_NONE;
	if (grouping == BY_KIND)
		return class_at((__u64)file);

	__u64 identity = file_identity(file);
	__u64 *group = bpf_map_lookup_elem(&file_groups, &identity);

	if (group || user == LOOK_ONLY)
		return group ? *group : GROUP_OTHER;
	return learn_file((__u64)file, identity, user);
}

static __always_inline __u64 call_group(struct task_struct *task, const struct call *call, __u64 id,
					int user)
{
	if (!groups_by_file() || call->group >= GROUP_HELD)
		return call->group;
	return file_group(task, id, user);
}

static __noinline bool label_task(struct task_struct *task, __u64 group, __u32 user)
{
	struct roomy_label *roomy = blank_label(user);

	if (!roomy)
		return false;
	task = namesake(task);
	roomy->label.pid = visible_id(BPF_CORE_READ(task, group_leader, thread_pid));
	roomy->label.tid = visible_id(BPF_CORE_READ(task, thread_pid));
	bpf_core_read_str(roomy->label.text, TASK_COMM_LEN, &task->comm);
	return keep_label(group, &roomy->label);
}

/* Returns a row's shared record. A group that finds no room goes to the call's `(other)` row. */
static __always_inline __u32 row_record(struct task_struct *task, __u64 call, __u64 group,
					__u32 user)
{
	if (grouping == BY_CALL || group == GROUP_NONE || group >= GROUP_OTHER)
		return shared_record(call, group);
	if (traits_of(call) & TRAIT_HIDDEN)
		return shared_record(call, GROUP_NONE);

	__u32 index = indexed(&(struct row_key){ call, group, ANY_CPU });

	if (index)
		return index;
	if (!has_room_for_groups() || (groups_by_task() && !label_task(task, group, user)))
		group = GROUP_OTHER;
	return shared_record(call, group);
}

/* Like row_record(), but makes nothing, and returns 0 if the row does not exist yet. */
static __always_inline __u32 existing_record(__u64 call, __u64 group)
{
	struct row_key key = { call, traits_of(call) & TRAIT_HIDDEN ? GROUP_NONE : group, ANY_CPU };
	__u32 index = indexed(&key);

	if (index || has_room_for_groups())
		return index;
	key.group = GROUP_OTHER;
	return indexed(&key);
}

/* A row carries the task's latest name: a thread is often named after it has started. */
SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
	__u64 group = task_group(task);
	struct label *label = bpf_map_lookup_elem(&labels, &group);

	if (label && (grouping == BY_THREAD || task->pid == task->tgid))
		bpf_probe_read_kernel_str(label->text, TASK_COMM_LEN, name);
	return 0;
}
