/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a call is about: an open file, a file's name, or an address to connect to. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/peers.h"

/* These can be added to an enum scratch_user. */
#define SCRATCH_MASK 0x0f
#define LOOK_ONLY 0x10	/* make no label for a new subject */
#define MAY_DEFER 0x20	/* answer GROUP_UNREAD if an argument is not in memory */
#define AFTER_EXEC 0x40 /* the call has replaced the program, and its arguments with it */

struct subject {
	__u64 file;
	__u64 name; /* in user memory, like the next */
	__u64 address;
	__u64 name_hash; /* this and the next two are from read_subject() */
	__u32 name_size;
	__u32 unread;
	__u32 address_size;
};

MAP(name_scratch, PERCPU_ARRAY, __u32, struct name, 0, 0);

static __always_inline struct name *scratch_name(__u32 user)
{
	__u32 index = user & SCRATCH_MASK;

	return bpf_map_lookup_elem(&name_scratch, &index);
}

static __always_inline __u64 name_argument(struct pt_regs *regs, __u64 call)
{
	__u32 place = traits_of(call) >> TRAIT_NAME_SHIFT & 3;

	if (place == 1)
		return first_call_argument(regs, call);
	return place == 2 ? second_call_argument(regs, call)
	       : place	  ? third_call_argument(regs, call)
			  : 0;
}

/* Fills a subject that is all zeros, as far as these keys need it. */
static __always_inline void find_subject(struct task_struct *task, __u64 call, __u32 keys,
					 __u32 user, struct subject *subject)
{
	struct pt_regs *regs = saved_regs(task);
	__u16 known = traits_of(call);
	__u32 caller = user & SCRATCH_MASK;

	/* execve() leaves the name on the new stack, just above the environment. */
	if (keys & KEY(BY_PATH) && user & AFTER_EXEC) {
		subject->name = task->mm->env_end;
		return;
	}
	if (keys & KEY(BY_PATH))
		subject->name = name_argument(regs, call);
	if (keys & KEY(BY_PEER) && known & TRAIT_CONNECTS) {
		subject->address = second_call_argument(regs, call);
		subject->address_size = third_call_argument(regs, call);
	}
	if (keys & (KIND_KEYS | KEY(BY_PEER)) && known & TRAIT_DESCRIPTOR)
		subject->file = (__u64)file_at(task, first_call_argument(regs, call));
	/* The iterator would read the loader's memory, and inside execve() it may be the new one.
	 */
	subject->unread =
		(subject->name || subject->address) &&
		(caller == SCRATCH_ITERATOR || (known & TRAIT_EXEC && caller > SCRATCH_EXIT));
}

/* Copies the name to this user's scratch space. An empty name stands for the descriptor. */
__noinline int read_subject(struct subject *subject, __u32 user)
{
	struct name *name = scratch_name(user);
	long size = -1;

	if (!subject)
		return 0;
	if (subject->address && !subject->unread)
		subject->unread = bpf_probe_read_user(&size, 2, (void *)subject->address) != 0;
	if (subject->unread)
		subject->address = 0;
	if (!subject->name)
		return 0;
	if (name && !subject->unread)
		size = bpf_probe_read_user_str(name->text, LONGEST_NAME + 1, (void *)subject->name);
	if (!size)
		size = 1; /* Older kernels leave out the NUL of an empty string. */
	if (size != 1)
		subject->file = 0;
	subject->unread = size <= 0;
	if (!name || size <= 1 || size > LONGEST_NAME + 1)
		return 0;
	*(__u64 *)(name->text + size) = 0;
	subject->name_size = size;
	for (int word = 0; word < LONGEST_NAME / sizeof(__u64); word++) {
		subject->name_hash = mix(subject->name_hash, ((__u64 *)name->text)[word]);
		if ((word + 1) * sizeof(__u64) >= *(volatile __u32 *)&subject->name_size)
			break;
	}
	return 0;
}

/* Fills a label that has no text yet, for a subject that has been read. */
static __always_inline void describe_subject(const struct subject *subject, __u32 keys, __u32 user,
					     struct roomy_label *roomy)
{
	struct name *name = scratch_name(user);
	struct label *label = &roomy->label;
	struct peer *peer = (struct peer *)label->text;
	__u64 sock = keys & KEY(BY_PEER) ? (__u64)sock_of((struct file *)subject->file) : 0;

	if (subject->name_size > LABEL_TEXT_BYTES) {
		label->form = FORM_LONG_NAME;
		label->inode = subject->name_hash;
	} else if (subject->name_size && name) {
		label->form = FORM_NAME;
		bpf_probe_read_kernel_str(label->text, LABEL_TEXT_BYTES, name->text);
	}
	if (!subject->file)
		return;
	if (keys & KIND_KEYS)
		label->class = class_at(subject->file);
	if (sock &&
	    (subject->address ? describe_address(subject->address, subject->address_size, peer)
			      : describe_peer(sock, peer))) {
		label->form = FORM_PEER;
		return;
	}
	__builtin_memset(peer, 0, sizeof(*peer));
	if (keys & PATH_KEYS)
		describe_file(subject->file, roomy);
}
