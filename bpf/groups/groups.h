/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The groups of --by: which one a call belongs to. */
#pragma once

#include "bpf/groups/labels.h"
#include "bpf/core/records.h"
#include "bpf/core/variants.h"

#define PID_BITS 22

static __always_inline bool groups_by(__u32 keys)
{
	return group_keys & keys && !LEAN;
}

/* The task that gives a thread's group its id and its name. */
static __always_inline struct task_struct *naming_task(struct task_struct *task)
{
	return groups_by(KEY(BY_THREAD)) ? task : task->group_leader;
}

/* The group includes the start time, so that a task that reuses a pid gets rows of its own. */
static __always_inline __u64 task_group(struct task_struct *task)
{
	if (!groups_by(TASK_KEYS))
		return GROUP_NONE;
	task = naming_task(task);
	return (task->start_time << PID_BITS | task->pid) & GROUP_MASK;
}

/* Makes the label of a call that `thread` makes. `owner` is the group of that thread or process. */
__noinline __u64 learn_group(const struct subject *subject, __u64 thread, __u64 owner, __u32 user)
{
	struct task_struct *task = (void *)thread;
	__u64 cgroup = groups_by(KEY(BY_CGROUP))
			       ? label_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), user)
			       : 0;
	struct padded_label *padded = blank_label(user);

	if (!subject || !padded || cgroup == GROUP_OTHER)
		return GROUP_OTHER;

	struct label *label = &padded->label;

	describe_subject(subject, group_keys, user, padded);
	if (label->form == FORM_LONG_NAME && !keep_long_name(label->inode, user))
		return GROUP_OTHER;
	if (groups_by(KEY(BY_COMM)))
		bpf_core_read_str(label->comm, sizeof(label->comm), &task->comm);
	else if (!label->form && !label->class && !cgroup)
		return owner;
	label->task = owner;
	label->cgroup = cgroup;
	return group_of_label(label);
}

/* A hash that differs wherever the label would, and costs less to make. */
__noinline __u64 group_identity(const struct subject *subject, __u64 thread)
{
	if (!subject)
		return 0;

	struct task_struct *task = (void *)thread;
	struct file *file = (void *)subject->file;
	struct sock *sock = groups_by(KEY(BY_PEER)) && file ? sock_of(file) : NULL;
	__u64 hash = subject->hash, comm[2];

	if (groups_by(KEY(BY_COMM))) {
		bpf_core_read(comm, sizeof(comm), &task->comm);
		hash = mix(mix(hash, comm[0]), comm[1]);
	}
	if (groups_by(KEY(BY_CGROUP)))
		hash = mix(hash, BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id));
	if (sock)
		hash = mix(hash, peer_identity(sock));
	if (sock || (file && groups_by(PATH_KEYS)))
		return mix(hash, file_identity(file));
	return file && groups_by(KEY(BY_KIND)) ? mix(hash, class_at(subject->file)) : hash;
}

/*
 * The work is in global functions, which are verified once. They are called side by side, because
 * the kernel allows eight nested functions, with 512 bytes of stack between them.
 */
static __always_inline __u64 subject_group(struct subject *subject, __u64 task, __u64 owner,
					   __u32 user)
{
	if (group_keys == KEY(BY_KIND))
		return subject->file ? class_at(subject->file) : GROUP_NONE;
	if (subject->name || subject->address)
		read_subject(subject, user);
	if (subject->unread && user & MAY_DEFER)
		return GROUP_UNREAD;

	__u64 identity = group_identity(subject, task);

	if (!identity)
		return owner;
	identity = mix(identity, owner);

	struct known_group *known = bpf_map_lookup_elem(&known_groups, &identity);
	struct known_group learnt = { .epoch = row_table.epoch };

	if (user & LOOK_ONLY || (known && known->epoch == learnt.epoch))
		return known ? known->group : GROUP_OTHER;
	learnt.group = learn_group(subject, task, owner, user);
	bpf_map_update_elem(&known_groups, &identity, &learnt, BPF_ANY);
	return learnt.group;
}

static __noinline __u64 asked_group(struct task_struct *task, __u64 owner, __u64 id, __u32 user)
{
	struct subject subject = { 0 };

	find_subject(task, id, group_keys, user, &subject);
	return subject_group(&subject, address_of(task), owner, user);
}

static __always_inline __u64 call_group(struct task_struct *task, const struct call *call, __u64 id,
					__u32 user)
{
	if (!groups_by(CALL_KEYS) || call->group >= GROUP_HELD)
		return call->group;
	return asked_group(task, call->group, id, user);
}

static __noinline bool label_task(struct task_struct *task, __u64 group, __u32 user)
{
	struct padded_label *padded = blank_label(user);

	if (!padded)
		return false;
	describe_task(naming_task(task), &padded->label);
	return keep_label(groups_by(CALL_KEYS) ? task_group(task) : group, &padded->label);
}

/* Returns a row's shared record. A group that finds no room goes to the call's `(other)` row. */
static __always_inline __u32 row_record(struct task_struct *task, __u64 call, __u64 group,
					__u32 user)
{
	if (!groups_by(~0U) || group == GROUP_NONE || group >= GROUP_OTHER)
		return shared_record(call, group);
	if (traits_of(call) & TRAIT_HIDDEN)
		return shared_record(call, GROUP_NONE);

	__u32 index = indexed(&(struct row_key){ call, group, ANY_CPU });

	if (index)
		return index;
	if (!has_room_for_groups() || (groups_by(TASK_KEYS) && !label_task(task, group, user)))
		group = GROUP_OTHER;
	return shared_record(call, group);
}

/* Counts a call whose group was GROUP_UNREAD at sys_enter, if that has changed or must. */
static __noinline void count_late(struct call *call, struct task_struct *task, __u32 user)
{
	__u64 id = call_of(call->record);
	__u64 group = call_group(task, call, id, user);

	if (group == GROUP_UNREAD)
		return;
	call->uncounted = false;
	call->record = row_record(task, id, group, user);

	struct record *record = record_at(call->record);

	if (record)
		atomic_add(record->calls, 1);
}

static __always_inline bool may_count_late(void)
{
	return groups_by(KEY(BY_PATH) | KEY(BY_PEER));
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
static __always_inline void rename_label(struct task_struct *task, const char *name)
{
	__u64 group = task_group(task);
	struct label *label = bpf_map_lookup_elem(&labels, &group);

	if (label && (groups_by(KEY(BY_THREAD)) || task->pid == task->tgid))
		bpf_probe_read_kernel_str(label->comm, sizeof(label->comm), name);
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
	rename_label(task, name);
	return 0;
}

SEC("?tp/task/task_rename")
int on_rename_classic(struct trace_event_raw_task_rename *event)
{
	struct task_struct *task = bpf_task_from_pid(
		bpf_core_field_exists(event->pid) ? event->pid : (int)bpf_get_current_pid_tgid());

	if (task) {
		rename_label(task, event->newcomm);
		bpf_task_release(task);
	}
	return KEEP_EVENT;
}
