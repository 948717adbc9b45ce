/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which pattern a timed call fits. This runs after its clock has stopped, and for no other call. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/core/files.h"

/* For a smaller file, sending the headers apart from it costs more than sendfile() saves. */
#define LARGE_FILE_BYTES (256 << 10)
#define BULK_BYTES (16 << 10)
#define SHORTEST_LINE_BYTES 16
#define LONGEST_LINE_BYTES 511
#define MANY_DESCRIPTORS 64
#define IDLE_FOR_EACH_READY 8
#define NAME_PIECES 16 /* that are hashed, of 15 bytes each; a longer name fits no pattern */

/* From the stable ABI, and <linux/fs.h>. */
#define O_ACCMODE 03
#define O_APPEND 02000
#define O_DSYNC 010000
#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20
#define MADV_DONTNEED 4
#define MADV_FREE 8
#define AT_FDCWD (-100)
#define S_IFSOCK 0140000

#define SEEN_SLOTS 16384
#define OFTEN 3 /* also the mask of a slot's count */

const volatile __u8 call_uses[TRAIT_CALLS];

/*
 * Each slot holds a hash and how often it was seen, until another takes its place. A race or a
 * collision can only make us forget, so a pattern is never seen more often than it occurs.
 */
MAP(seen_counts, ARRAY, __u32, __u64, SEEN_SLOTS, 0);

/* Returns how often the thing has been seen, up to OFTEN, after adding `more` sightings. */
static __always_inline __u64 count_seen(enum pattern pattern, __u64 owner, __u64 thing, __u64 more)
{
	__u64 hash = mix(mix(mix(pattern, owner), thing), 0);
	__u32 index = (hash >> 32) % SEEN_SLOTS;
	__u64 *slot = bpf_map_lookup_elem(&seen_counts, &index);

	if (!slot)
		return 0;

	__u64 held = *slot;
	__u64 count = (held ^ hash) > OFTEN ? 0 : held & OFTEN;

	if (!more || count == OFTEN)
		return count;
	*slot = (hash & ~OFTEN) | (count + more);
	return count + more;
}

static __always_inline enum pattern if_often(enum pattern pattern, struct task_struct *task,
					     __u64 thing)
{
	return count_seen(pattern, task->tgid, thing, 1) == OFTEN ? pattern : PATTERN_NONE;
}

/* The generation tells a file from a deleted one that had its number. */
static __always_inline __u64 inode_identity(struct inode *inode)
{
	__u64 hash = mix((__u64)BPF_CORE_READ(inode, i_sb), BPF_CORE_READ(inode, i_ino));

	return mix(hash, BPF_CORE_READ(inode, i_generation));
}

/* What the patterns ask about a descriptor. */
struct descriptor {
	struct file *file;
	struct inode *inode;
	bool is_socket;
	bool is_stored; /* a regular file, and not one that the kernel makes up as it is read */
};

static __always_inline struct descriptor descriptor_at(struct task_struct *task, __u32 fd)
{
	struct file *file = file_at(task, fd);
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	enum file_class class = type == S_IFREG ? class_at((__u64)file) : CLASS_NONE;

	return (struct descriptor){ file, inode, type == S_IFSOCK,
				    class == CLASS_DISK || class == CLASS_TMPFS ||
					    class == CLASS_NETWORK || class == CLASS_FUSE };
}

static __always_inline enum pattern open_pattern(struct task_struct *task, struct descriptor opened)
{
	struct file *file = opened.file;
	__u32 flags = BPF_CORE_READ(file, f_flags);

	/* A file that is written afresh each time has to be cut or replaced in any case. */
	if (!opened.is_stored || (flags & O_ACCMODE && !(flags & O_APPEND)))
		return PATTERN_NONE;
	return if_often(PATTERN_REOPENED, task, inode_identity(opened.inode));
}

static __always_inline enum pattern read_pattern(struct task_struct *task, struct descriptor from,
						 __u64 buffer, __u64 bytes)
{
	struct inode *inode = from.inode;

	if (from.is_socket)
		return PATTERN_RECEIVED;
	if (!from.is_stored || !buffer || bytes < BULK_BYTES ||
	    BPF_CORE_READ(inode, i_size) < LARGE_FILE_BYTES)
		return PATTERN_NONE;
	count_seen(PATTERN_BULK_READ, task->tgid, buffer, 1);
	return PATTERN_BULK_READ;
}

static __always_inline enum pattern file_write_pattern(struct descriptor to, __u64 bytes)
{
	struct file *file = to.file;
	struct inode *inode = to.inode;
	__u32 flags = BPF_CORE_READ(file, f_flags);

	if (flags & O_DSYNC || count_seen(PATTERN_SYNCED, 0, inode_identity(inode), 0))
		return PATTERN_SYNCED;
	if (bytes < SHORTEST_LINE_BYTES || bytes > LONGEST_LINE_BYTES)
		return PATTERN_NONE;
	return flags & O_APPEND || BPF_CORE_READ(file, f_pos) == BPF_CORE_READ(inode, i_size)
		       ? PATTERN_LOGGED
		       : PATTERN_NONE;
}

/* Headers come first, so the last piece of a vector is the one that may hold a file's data. */
static __always_inline __u64 last_buffer(enum call_use use, __u64 second, __u64 third)
{
	struct {
		__u64 address, count;
	} vector = { second, third };
	__u64 buffer = 0;

	if (use == USE_WRITE)
		return second;
	/* In a struct msghdr, the vector follows the address and its length. */
	if (use == USE_WRITE_MESSAGE)
		bpf_probe_read_user(&vector, sizeof(vector), (__u64 *)second + 2);
	bpf_probe_read_user(&buffer, sizeof(buffer),
			    (__u64 *)vector.address + 2 * (vector.count - 1));
	return buffer;
}

/* Hashes a name in the running task's memory, with its folder unless it is absolute. 0 if it is
 * empty. */
__noinline __u64 hash_lookup(__u64 name, __u64 folder)
{
	__u64 hash = 0;

#pragma nounroll
	for (__u32 piece = 0; piece < NAME_PIECES; piece++) {
		__u64 words[2] = { 0 };
		long size = bpf_probe_read_user_str(words, sizeof(words), (void *)name);

		if (size <= !piece)
			return 0;
		if (!piece && (char)words[0] != '/')
			hash = folder;
		hash = mix(mix(hash, words[0]), words[1]);
		if (size < sizeof(words))
			return hash | 1;
		name += sizeof(words) - 1;
	}
	return 0;
}

static __always_inline enum pattern examining_pattern(struct task_struct *task, __u64 call,
						      __u64 first, __u64 second)
{
	bool has_folder = traits_of(call) & TRAIT_DESCRIPTOR;
	struct file *opened = has_folder && (int)first != AT_FDCWD ? file_at(task, first) : NULL;
	struct inode *folder = opened ? BPF_CORE_READ(opened, f_inode)
				      : BPF_CORE_READ(task, fs, pwd.dentry, d_inode);
	__u64 hash = hash_lookup(has_folder ? second : first, inode_identity(folder));

	return hash ? if_often(PATTERN_RESTATTED, task, hash) : PATTERN_NONE;
}

/* The dynamic loader maps a library several times, and all but the first are at fixed addresses. */
static __always_inline enum pattern mapping_pattern(struct task_struct *task, __u64 call,
						    __u64 address)
{
	__u64 flags = call_argument(saved_regs(task), call, 3);

	if (flags & MAP_ANONYMOUS)
		return if_often(PATTERN_REMAPPED, task, address);
	if (flags & MAP_FIXED)
		return PATTERN_NONE;

	struct file *file = file_at(task, call_argument(saved_regs(task), call, 4));
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	return (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFREG
		       ? if_often(PATTERN_FILE_REMAPPED, task, inode_identity(inode))
		       : PATTERN_NONE;
}

/* brk() with 0 only asks where the heap ends. */
static __always_inline enum pattern freeing_pattern(struct task_struct *task, enum call_use use,
						    __u64 address, __u32 advice)
{
	return address && (use == USE_BREAK || advice == MADV_DONTNEED || advice == MADV_FREE)
		       ? if_often(PATTERN_GIVEN_BACK, task, address)
		       : PATTERN_NONE;
}

static __always_inline enum pattern polling_pattern(__u32 descriptors, __u64 ready)
{
	return descriptors >= MANY_DESCRIPTORS && descriptors >= IDLE_FOR_EACH_READY * ready
		       ? PATTERN_SCANNED
		       : PATTERN_NONE;
}

/* The running task's call has just succeeded. It is global, so that it is verified once. */
__noinline int pattern_of(__u64 call, __u64 result)
{
	__u64 nr = call & ~CALL_VALID;

	barrier_var(nr);
	if (nr >= TRAIT_CALLS)
		return PATTERN_NONE;

	enum call_use use = call_uses[nr];

	if (use == USE_NONE || use == USE_ACCEPT || (use >= USE_READ && !result))
		return PATTERN_NONE;

	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = saved_regs(task);
	__u64 first = call_argument(regs, call, 0), second = call_argument(regs, call, 1);

	if (use == USE_MAP)
		return mapping_pattern(task, call, result);
	if (use == USE_EXAMINE)
		return examining_pattern(task, call, first, second);
	if (use == USE_ADVISE || use == USE_BREAK)
		return freeing_pattern(task, use, first, call_argument(regs, call, 2));
	if (use == USE_POLL || use == USE_SELECT)
		return polling_pattern(use == USE_POLL ? second : first, result);

	struct descriptor used = descriptor_at(task, use == USE_OPEN ? result : first);

	if (use == USE_OPEN)
		return open_pattern(task, used);
	if (use == USE_SYNC) {
		count_seen(PATTERN_SYNCED, 0, inode_identity(used.inode), 1);
		return PATTERN_NONE;
	}
	if (use == USE_READ || use == USE_READ_VECTOR)
		return read_pattern(task, used, use == USE_READ ? second : 0, result);
	if (used.is_stored)
		return file_write_pattern(used, result);
	if (!used.is_socket || result < BULK_BYTES)
		return PATTERN_NONE;

	__u64 buffer = last_buffer(use, second, call_argument(regs, call, 2));

	return count_seen(PATTERN_BULK_READ, task->tgid, buffer, 0) ? PATTERN_FORWARDED
								    : PATTERN_NONE;
}

/* The call stands for `weight` calls. Returns the pattern that it fits. */
static __always_inline enum pattern add_pattern(struct record *record, long result, __s64 cpu_ns,
						__u64 weight)
{
	bool interrupted =
		result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK);

	if (interrupted || traits_of(record->key.call) & TRAIT_NO_RESULT)
		return PATTERN_NONE;

	__u64 pattern = result < 0 ? PATTERN_FAILED : pattern_of(record->key.call, result);

	barrier_var(pattern);
	if (pattern >= PATTERN_COUNT)
		return PATTERN_NONE;

	struct pattern_record *sums = &record->patterns[pattern];

	atomic_add(sums->calls, weight);
	atomic_add(sums->cpu_ns, weight * cpu_ns);
	if (pattern >= PATTERN_BULK_READ && pattern <= PATTERN_SYNCED)
		atomic_add(sums->bytes, weight * result);
	return pattern;
}
