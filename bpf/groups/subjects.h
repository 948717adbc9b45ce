/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a call is about: an open file, a file's name, or the address of a peer. */
#pragma once

#include "bpf/core/bytes.h"
#include "bpf/groups/peers.h"

struct subject {
	__u64 file; /* with a name, the folder that it is relative to, or 0 */
	__u64 name; /* in user memory, like the next */
	__u64 address;
	__u64 hash; /* of the name or the address; it and the next two are from read_subject() */
	__u32 name_size;
	__u32 unread;
	__u32 address_size;
	__u64 identity; /* this and the next are the key and the value for `known_groups` */
	struct known_group learnt;
};

MAP(subject_scratch, PERCPU_ARRAY, __u32, struct subject, SCRATCH_COUNT, 0);
MAP(name_scratch, PERCPU_ARRAY, __u32, struct name, 0, 0);

static __always_inline struct name *scratch_name(__u32 user)
{
	__u32 index = user & SCRATCH_MASK;

	return bpf_map_lookup_elem(&name_scratch, &index);
}

/* A subject is kept off the stack, which the deepest chains of functions would otherwise fill. */
static __always_inline struct subject *scratch_subject(__u32 user)
{
	__u32 index = user & SCRATCH_MASK;

	return bpf_map_lookup_elem(&subject_scratch, &index);
}

static __always_inline struct subject *blank_subject(__u32 user)
{
	struct subject *subject = scratch_subject(user);

	if (subject)
		*subject = (struct subject){ 0 };
	return subject;
}

static __always_inline __u64 name_argument(struct pt_regs *regs, __u64 call)
{
	__u32 place = traits_of(call) >> TRAIT_NAME_SHIFT & 3;

	if (place == 1)
		return call_argument(regs, call, 0);
	return place == 2 ? call_argument(regs, call, 1) : place ? call_argument(regs, call, 2) : 0;
}

#define COMPARED_MESSAGES 8
#define HASHED_ADDRESS_WORDS 2 /* at a time, which keeps the stack small */

/* Hashes an address in the running task's memory. Returns 0 if it cannot be read. */
__noinline __u64 hash_address(__u64 address, __u32 size)
{
	__u64 words[HASHED_ADDRESS_WORDS], hash = size;

#pragma nounroll
	for (__u32 at = 0; at < sizeof(struct peer) && at < size; at += sizeof(words)) {
		__u64 length = size - at;

		barrier_var(length);
		if (length > sizeof(words))
			length = sizeof(words);
		__builtin_memset(words, 0, sizeof(words));
		if (bpf_probe_read_user(words, length, (void *)address + at))
			return 0;
		hash = mix(mix(hash, words[0]), words[1]);
	}
	return hash | 1;
}

/* Sets the address from the first of these messages, unless the next few have another. */
__noinline int find_message_peer(struct subject *subject, __u64 first, __u64 count,
				 __u64 word_bytes)
{
	if (!subject)
		return 0;
	subject->address = user_word(first, MESSAGE_NAME, word_bytes);
	subject->address_size = user_word(first, MESSAGE_NAME_SIZE, word_bytes);

	__u64 hash = count > 1 ? hash_address(subject->address, subject->address_size) : 0;

#pragma nounroll
	for (__u64 i = 1; i < COMPARED_MESSAGES && i < count; i++) {
		__u64 name = user_word(first, i * MESSAGE_WORDS + MESSAGE_NAME, word_bytes);

		if (hash_address(name, subject->address_size) != hash) {
			subject->address = 0;
			break;
		}
	}
	return 0;
}

static __always_inline void find_peer(struct pt_regs *regs, __u64 call, bool is_running,
				      struct subject *subject)
{
	enum peer_source source = traits_of(call) >> TRAIT_PEER_SHIFT;

	if (source == PEER_IN_SECOND_ARGUMENT) {
		subject->address = call_argument(regs, call, 1);
		subject->address_size = call_argument(regs, call, 2);
	} else if (source == PEER_IN_FIFTH_ARGUMENT) {
		subject->address = call_argument(regs, call, 4);
		subject->address_size = call_argument(regs, call, 5);
	} else if (source != PEER_NONE && is_running) {
		find_message_peer(subject, call_argument(regs, call, 1),
				  source == PEER_IN_MESSAGES ? (__u32)call_argument(regs, call, 2)
							     : 1,
				  word_bytes_of(call));
	}
}

/* Fills a blank subject, as far as these keys need it. */
static __always_inline void fill_subject(struct task_struct *task, __u64 call, __u32 keys,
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
	if (keys & KEY(BY_PEER))
		find_peer(regs, call, caller != SCRATCH_ITERATOR, subject);
	if (keys & (KIND_KEYS | KEY(BY_PEER)) && known & TRAIT_DESCRIPTOR)
		subject->file = (__u64)file_at(task, call_argument(regs, call, 0));
	else if (subject->name && (known >> TRAIT_NAME_SHIFT & 3) == 3) /* symlinkat() */
		subject->file = (__u64)file_at(task, call_argument(regs, call, 1));
	/*
	 * The iterator would read the loader's memory, and inside execve() it may be the new one.
	 */
	subject->unread =
		(subject->name || subject->address) &&
		(caller == SCRATCH_ITERATOR || (known & TRAIT_EXEC && caller > SCRATCH_EXIT));
}

/* What a task's call is about. The answer lasts until `user` asks again. */
static __noinline struct subject *find_subject(struct task_struct *task, __u64 call, __u32 keys,
					       __u32 user)
{
	struct subject *subject = blank_subject(user);

	if (subject)
		fill_subject(task, call, keys, user, subject);
	return subject;
}

static __always_inline bool is_folder(__u64 file)
{
	return (BPF_CORE_READ((struct file *)file, f_inode, i_mode) & S_IFMT) == S_IFDIR;
}

/* Copies the name to this user's scratch space. An empty name stands for the descriptor. */
__noinline int read_subject(struct subject *subject, __u32 user)
{
	struct name *name = scratch_name(user);
	long size = -1;

	if (!subject)
		return 0;
	if (subject->address && !subject->unread) {
		subject->hash = hash_address(subject->address, subject->address_size);
		subject->unread = !subject->hash;
	}
	if (subject->unread)
		subject->address = 0;
	if (!subject->name)
		return 0;
	if (name && !subject->unread)
		size = bpf_probe_read_user_str(name->text, LONGEST_NAME + 1, (void *)subject->name);
	if (!size)
		size = 1; /* Older kernels leave out the NUL of an empty string. */
	if (size != 1 && (!name || size < 0 || name->text[0] == '/' || !is_folder(subject->file)))
		subject->file = 0;
	subject->unread = size <= 0;
	if (!name || size <= 1 || size > LONGEST_NAME + 1)
		return 0;
	*(__u64 *)(name->text + size) = 0;
	subject->name_size = size;
	for (int word = 0; word < LONGEST_NAME / sizeof(__u64); word++) {
		subject->hash = mix(subject->hash, ((__u64 *)name->text)[word]);
		if ((word + 1) * sizeof(__u64) >= *(volatile __u32 *)&subject->name_size)
			break;
	}
	return 0;
}

/* Fills a label that has no text yet, for a subject that has been read. */
static __always_inline void describe_subject(const struct subject *subject, __u32 keys, __u32 user,
					     struct padded_label *padded)
{
	struct name *name = scratch_name(user);
	struct label *label = &padded->label;
	struct peer *peer = (struct peer *)label->text;
	__u64 sock = keys & KEY(BY_PEER) ? (__u64)sock_of((struct file *)subject->file) : 0;

	if (subject->name_size > LABEL_TEXT_BYTES) {
		label->form = FORM_LONG_NAME;
		label->inode = subject->hash;
	} else if (subject->name_size && name) {
		label->form = FORM_NAME;
		bpf_probe_read_kernel_str(label->text, LABEL_TEXT_BYTES, name->text);
	}
	if (!subject->file || label->form == FORM_LONG_NAME)
		return;
	/* A relative name becomes the last step of its folder's path. */
	if (subject->name_size) {
		label->length = subject->name_size;
		describe_file(subject->file, padded);
		return;
	}
	if (keys & KIND_KEYS)
		label->class = class_at(subject->file);
	if (sock &&
	    (subject->address && !is_connected_stream((struct sock *)sock)
		     ? describe_named_peer(sock, subject->address, subject->address_size, peer)
		     : describe_peer(sock, peer))) {
		label->form = FORM_PEER;
		return;
	}
	__builtin_memset(peer, 0, sizeof(*peer));
	if (keys & PATH_KEYS)
		describe_file(subject->file, padded);
}

/* The scratch user for a call that is returning. */
static __always_inline __u32 exit_user(__u64 id, long result)
{
	return SCRATCH_EXIT | (traits_of(id) & TRAIT_EXEC && !result ? AFTER_EXEC : 0);
}
