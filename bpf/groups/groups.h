/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The groups of --by: which one a call belongs to. */
#pragma once

#include "bpf/groups/heavy.h"
#include "bpf/groups/labels.h"
#include "bpf/core/records.h"
#include "bpf/core/variants.h"

#define PID_BITS 22

const volatile __u32 group_keys; /* The verifier drops the code for the other keys. */
const volatile __u32 rest_keys;	 /* the first of two, if its values keep their totals */

/* From a hash of what a call is about to its group, so that each label is made once. */
MAP(known_groups, LRU_HASH, __u64, struct known_group, 0, 0);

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
	return (task->start_time << PID_BITS | task->pid) & (GROUP_REST - 1);
}

/* Makes the label of a call that `thread` makes. `owner` is the group of that thread or process. */
static __always_inline __u64 learn_group(const struct subject *subject, __u64 thread, __u64 owner,
					 __u32 user)
{
	struct task_struct *task = (void *)thread;
	__u64 cgroup = groups_by(CGROUP_KEYS)
			       ? label_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), user)
			       : 0;
	struct padded_label *padded = blank_label(user);

	if (!padded || cgroup & GROUP_REST)
		return GROUP_OTHER;

	struct label *label = &padded->label;

	label->task = owner;
	label->cgroup = cgroup;
	if (groups_by(KEY(BY_COMM)))
		bpf_core_read_str(label->comm, sizeof(label->comm), &task->comm);
	describe_subject(subject, group_keys, user, padded);
	if (!groups_by(KEY(BY_COMM) | CGROUP_KEYS) && !label->form && !label->class)
		return label->task;
	if (label->form == FORM_LONG_NAME && !keep_long_name(label->inode, user))
		return hash_label(label) | GROUP_REST;
	return group_of_label(label, user);
}

/* A hash of a thread's name and cgroup, as far as they are keys. */
__noinline __u64 thread_identity(__u64 thread, __u64 hash)
{
	struct task_struct *task = (void *)thread;
	__u64 comm[2];

	if (groups_by(KEY(BY_COMM))) {
		bpf_core_read(comm, sizeof(comm), &task->comm);
		hash = mix(mix(hash, comm[0]), comm[1]);
	}
	if (groups_by(CGROUP_KEYS))
		hash = mix(hash, BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id));
	return hash;
}

/* A hash that differs wherever the label would, and costs less to make. */
static __always_inline __u64 group_identity(const struct subject *subject, __u64 thread)
{
	struct file *file = (void *)subject->file;
	__u64 sock = groups_by(KEY(BY_PEER)) && file ? (__u64)sock_of(file) : 0;
	__u64 hash = groups_by(KEY(BY_COMM) | CGROUP_KEYS) ? thread_identity(thread, subject->hash)
							   : subject->hash;

	if (sock)
		hash = mix(hash, peer_identity(sock));
	if (sock || (file && groups_by(PATH_KEYS)))
		return mix(hash, file_identity(subject->file));
	return file && groups_by(KEY(BY_KIND)) ? mix(hash, class_at(subject->file)) : hash;
}

/*
 * The group of `user`'s subject. `task` is a thread's address, and `owner` its group. It is global,
 * so that it is verified once. Linux 6.1 takes no map's key from such a function's argument.
 */
__noinline __u64 subject_group(__u64 task, __u64 owner, __u32 user)
{
	struct subject *subject = scratch_subject(user);

	if (!subject)
		return GROUP_OTHER;
	if (group_keys == KEY(BY_KIND))
		return subject->file ? class_at(subject->file) : GROUP_NONE;
	if (subject->name || subject->address)
		read_subject(subject, user);
	if (subject->unread && user & MAY_DEFER)
		return GROUP_UNREAD;

	__u64 identity = group_identity(subject, task);

	if (!identity)
		return owner;
	subject->identity = mix(identity, owner);
	subject->learnt.epoch = row_table.epoch;

	struct known_group *known =
		user & IS_HEAVY ? NULL : bpf_map_lookup_elem(&known_groups, &subject->identity);

	if (user & LOOK_ONLY || (known && known->epoch == subject->learnt.epoch))
		return known ? known->group : GROUP_OTHER;
	subject->learnt.group =
		owner == GROUP_CALIBRATION ? owner : learn_group(subject, task, owner, user);
	bpf_map_update_elem(&known_groups, &subject->identity, &subject->learnt, BPF_ANY);
	return subject->learnt.group;
}

/* The calibration's calls look their group up too, so that their cost includes that. */
static __always_inline __u64 call_group(struct task_struct *task, const struct call *call, __u64 id,
					__u32 user)
{
	if (!groups_by(CALL_KEYS) || call->group == GROUP_HELD)
		return call->group;
	find_subject(task, id, group_keys, user);

	__u64 group = subject_group(address_of(task), call->group, user);

	return call->group == GROUP_CALIBRATION ? GROUP_CALIBRATION : group;
}

static __always_inline __u64 entered_group(struct call *call, __u64 id)
{
	if (groups_by(~0U))
		call->groups.uncounted = 0;
	if (!groups_by(CALL_KEYS))
		return call->group;
	return call_group(bpf_get_current_task_btf(), call, id,
			  SCRATCH_ENTER | (hook_calls_are_followed() ? MAY_DEFER : 0));
}

static __noinline bool label_task(struct task_struct *task, __u64 group, __u32 user)
{
	struct padded_label *padded = blank_label(user);

	if (!padded)
		return false;
	describe_task(naming_task(task), &padded->label);
	return keep_label(groups_by(CALL_KEYS) ? task_group(task) : group, &padded->label, user);
}

/* The group of all that has no room, and has this call's value of the first key. */
static __always_inline __u64 rest_group(struct task_struct *task, __u32 user)
{
	__u64 cgroup = rest_keys & CGROUP_KEYS
			       ? label_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), user)
			       : 0;
	struct padded_label *padded = blank_label(user);
	struct subject *subject = scratch_subject(user);

	if (!padded || !subject || cgroup & GROUP_REST)
		return GROUP_OTHER;
	padded->label.cgroup = cgroup;
	if (rest_keys & KEY(BY_COMM))
		bpf_core_read_str(padded->label.comm, sizeof(padded->label.comm), &task->comm);
	if (rest_keys & KEY(BY_KIND) && subject->file)
		padded->label.class = class_at(subject->file);
	if (rest_keys & TASK_KEYS)
		describe_task(rest_keys & KEY(BY_THREAD) ? task : BPF_CORE_READ(task, group_leader),
			      &padded->label);
	return group_of_label(&padded->label, IS_REST) ^ GROUP_REST;
}

/* The shared record for a call whose own row has no room. It is global, to be verified once. */
__noinline __u32 rest_record(__u64 task, __u64 call, __u32 user)
{
	__u64 group = rest_keys ? rest_group((void *)task, user) : GROUP_OTHER;

	if (!(group & GROUP_REST) ||
	    !(has_room_for_groups(IS_REST) || indexed(&(struct row_key){ call, group, ANY_CPU })))
		group = GROUP_OTHER;
	return shared_record(call, group);
}

/* Returns a row's shared record, or 0 if it has no room. */
static __always_inline __u32 own_record(struct task_struct *task, __u64 call, __u64 group,
					__u32 user)
{
	if (!groups_by(~0U) || group == GROUP_NONE || group >= GROUP_OTHER)
		return shared_record(call, group);
	if (traits_of(call) & TRAIT_HIDDEN)
		return shared_record(call, GROUP_NONE);

	__u32 index = indexed(&(struct row_key){ call, group & ~GROUP_REST, ANY_CPU });

	/* A row that is only a task's would need as much room as its rest. */
	if (rest_keys & TASK_KEYS && group == task_group(task))
		user |= IS_REST;
	if (index || group & GROUP_REST || !has_room_for_groups(user) ||
	    (groups_by(TASK_KEYS) && !label_task(task, group, user)))
		return index;
	return shared_record(call, group);
}

/* Likewise, but a group that finds no room goes to an `(other)` row of the call. */
static __always_inline __u32 row_record(struct task_struct *task, __u64 call, __u64 group,
					__u32 user)
{
	__u32 index = own_record(task, call, group, user);

	if (index || !groups_by(~0U))
		return index;
	note_folded(row_tag(call, group));
	return rest_record(address_of(task), call, user);
}

/*
 * Gives a deferred call its last record, and returns true, unless its argument is still unreadable
 * and `user` has MAY_DEFER. `ns` is what the call has taken.
 */
static __always_inline bool settle_record(struct call *call, struct task_struct *task, __u32 user,
					  __s64 ns)
{
	if (call->groups.uncounted != TAG_UNREAD) {
		if (!wins_row(call->groups.uncounted, ns)) {
			note_folded(call->groups.uncounted);
			call->groups.uncounted = 0;
			return true;
		}
		user = (user & ~MAY_DEFER) | IS_HEAVY;
	}

	__u64 id = call_of(call->record);
	__u64 group = call_group(task, call, id, user);

	if (group == GROUP_UNREAD)
		return false;
	call->groups.uncounted = 0;
	call->record = row_record(task, id, group, user);
	return true;
}

/*
 * The record in which a call that is being entered counts. Returns 0 if it is counted later: its
 * argument is not paged in yet, or only its time can tell whether it deserves a row.
 */
static __always_inline __u32 entered_record(struct call *call, struct task_struct *task, __u64 id,
					    __u64 group)
{
	bool is_unread = groups_by(KEY(BY_PATH) | KEY(BY_PEER)) && group == GROUP_UNREAD;
	__u32 index = own_record(task, id, is_unread ? call->group : group, SCRATCH_ENTER);

	if (!groups_by(~0U) || (index && !is_unread))
		return index;
	call->record = index ?: rest_record(address_of(task), id, SCRATCH_ENTER);
	call->groups.uncounted = is_unread ? TAG_UNREAD : row_tag(id, group);
	if (is_unread ||
	    (hook_calls_are_followed() && !(traits_of(id) & (TRAIT_VANISHES | TRAIT_EXEC))))
		return 0;
	/* Of the calls whose subject is gone at their end, those that end a program are all slow.
	 */
	settle_record(call, task, SCRATCH_ENTER,
		      traits_of(id) & TRAIT_DESCRIPTOR ? 0 : WAIT_WORTH_NS);
	return call->record;
}

static __always_inline void count_late(struct call *call, struct task_struct *task, __u32 user,
				       __s64 ns)
{
	struct record *record =
		settle_record(call, task, user, ns) ? record_at(call->record) : NULL;

	if (record)
		atomic_add(record->calls, 1);
}

static __always_inline void groups_count_at_wait(struct call *call, struct task_struct *task,
						 __u32 user)
{
	if (groups_by(~0U) && call->groups.uncounted && in_call(call))
		count_late(call, task, user | MAY_DEFER, WAIT_WORTH_NS);
}

/*
 * A long call must have its row before its samples are taken, or its time would be in two. While it
 * is TIMED, the programs that a sample can interrupt leave it alone.
 */
static __always_inline void groups_count_at_sample(struct call *call, struct task_struct *task,
						   __u64 now)
{
	if (!groups_by(~0U) || !call->groups.uncounted || call->state != STATE_TIMED)
		return;

	__s64 ns = stamp_at_ns(call, now) - call->start_ns;

	if (ns >= WAIT_WORTH_NS)
		count_late(call, task, SCRATCH_SAMPLE | MAY_DEFER, ns);
}

static __always_inline void groups_count_at_exit(struct call *call, long result, __u64 end_ns)
{
	if (groups_by(~0U) && call->groups.uncounted)
		count_late(call, bpf_get_current_task_btf(),
			   exit_user(call_of(call->record), result), end_ns - call->start_ns);
}

/*
 * The loader runs this on a CPU after it has retired rows, and attaches it nowhere. It may
 * interrupt on_enter() between its reading of an entry's call and of its record, so the record
 * stays.
 */
SEC("?raw_tp")
int forget_rows(void *context)
{
	struct cpu_state *cpu = only_value(&cpus);

	if (!cpu)
		return 0;
	forget_cached_rows(cpu->rows, CACHED_ROWS);
	hook_rows_retired(cpu);
	return 0;
}

/* A row carries the task's latest name: a thread is often named after it has started. */
static __always_inline void rename_label(struct task_struct *task, const char *name)
{
	__u64 group = task_group(task);
	struct label *label = bpf_map_lookup_elem(&labels, &group);

	if (label && (groups_by(KEY(BY_THREAD)) || task->pid == task->tgid))
		bpf_probe_read_kernel_str(label->comm, sizeof(label->comm), name);
}

SEC("?tp_btf/task_rename")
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
