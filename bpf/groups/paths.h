/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The path of an open file. */
#pragma once

#include "bpf/core/files.h"
#include "bpf/groups/shared.h"

#define MAX_PATH_STEPS 48

/* Adds a name to a path, or returns false if it does not fit. It is global, as class_at() is. */
__noinline int add_name(struct padded_label *padded, __u64 name)
{
	if (!padded)
		return false;

	__u64 used = padded->label.length;

	barrier_var(used);
	if (used > LABEL_TEXT_BYTES)
		return false;

	long size =
		bpf_probe_read_kernel_str(padded->label.text + used, NAME_MAX + 1, (void *)name);

	if (size <= 0 || used + size > LABEL_TEXT_BYTES)
		return false;
	padded->label.length = used + size;
	return true;
}

#define DELETED " (deleted)"

/* Extends the first name that was added, which ends the path. */
__noinline int add_deleted(struct padded_label *padded)
{
	if (!padded)
		return 0;

	__u64 end = padded->label.length - 1;

	barrier_var(end);
	if (end > NAME_MAX)
		return 0;
	__builtin_memcpy(padded->label.text + end, DELETED, sizeof(DELETED));
	padded->label.length = end + sizeof(DELETED);
	return 0;
}

/* A name that was removed has left the hash table, as d_unlinked() tests. */
static __always_inline bool is_unhashed(struct dentry *dentry)
{
	return !BPF_CORE_READ(dentry, d_hash.pprev);
}

/*
 * Whether d_path() would call it deleted. A file that never had a folder, such as a memfd, is its
 * own parent, and simple_dname() calls it so too.
 */
static __always_inline bool is_deleted(struct file *file, __u32 magic)
{
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);

	if (dentry != BPF_CORE_READ(dentry, d_parent))
		return is_unhashed(dentry);
	return dentry != BPF_CORE_READ(file, f_path.mnt, mnt_root) &&
	       magic != ANON_INODE_FS_MAGIC && magic != DMA_BUF_MAGIC;
}

static __always_inline struct mount *mount_of(struct vfsmount *inner)
{
	return (void *)inner - bpf_core_field_offset(((struct mount *)0)->mnt);
}

struct path_walk {
	__u64 dentry;
	__u64 mount;
};

/*
 * Returns the name of the walk's present dentry, and moves on to its parent. Where it only crosses
 * a mount, it returns 0. It clears `dentry` at the root. It is global, so that it is verified once.
 */
__noinline __u64 step_up(struct path_walk *walk)
{
	if (!walk)
		return 0;

	struct dentry *dentry = (void *)walk->dentry;
	struct mount *mount = (void *)walk->mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		walk->dentry = walk->mount == (__u64)mount
				       ? 0
				       : (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		return 0;
	}

	struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

	walk->dentry = parent == dentry ? 0 : (__u64)parent;
	return (__u64)BPF_CORE_READ(dentry, d_name.name);
}

/* bpf_d_path() is not allowed in tracepoints, so this walks up to the root of the mounts itself. */
static __always_inline void describe_path(struct file *file, struct padded_label *padded,
					  bool deleted)
{
	struct path_walk walk = { (__u64)BPF_CORE_READ(file, f_path.dentry),
				  (__u64)mount_of(BPF_CORE_READ(file, f_path.mnt)) };

	for (int step = 0; step < MAX_PATH_STEPS; step++) {
		__u64 name = step_up(&walk);

		if (name && !add_name(padded, name))
			break;
		if (name && deleted) {
			add_deleted(padded);
			deleted = false;
		}
		if (!walk.dentry)
			return;
	}
	padded->label.cut = true;
}

static __always_inline void describe_namespace(struct inode *inode, struct label *label)
{
	struct ns_common *namespace = BPF_CORE_READ(inode, i_private);

	label->inode = BPF_CORE_READ(inode, i_ino);
	bpf_probe_read_kernel_str(label->text, NAME_MAX, BPF_CORE_READ(namespace, ops, name));
}

/* Fills a label that has no text yet, or for a folder only a name in it. */
__noinline int describe_file(__u64 address, struct padded_label *padded)
{
	struct file *file = (void *)address;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u32 magic = BPF_CORE_READ(inode, i_sb, s_magic);

	if (!padded)
		return 0;
	padded->label.form = FORM_PATH;
	if (magic == SOCKFS_MAGIC || magic == PIPEFS_MAGIC)
		padded->label.inode = BPF_CORE_READ(inode, i_ino);
	else if (magic == NSFS_MAGIC)
		describe_namespace(inode, &padded->label);
	else if (magic == PID_FS_MAGIC)
		__builtin_memcpy(padded->label.text, "[pidfd]", sizeof("[pidfd]"));
	else
		describe_path(file, padded, !padded->label.length && is_deleted(file, magic));
	return 0;
}

/*
 * Hashes every name below the root, because renaming a folder changes the paths below it, and
 * whether the last name has been removed.
 */
__noinline __u64 hash_names(__u64 address)
{
	struct dentry *dentry = (void *)address;
	struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
	__u64 hash = mix(0, BPF_CORE_READ(dentry, d_name.hash_len));

	if (parent == dentry)
		return hash;
	hash = mix(hash, is_unhashed(dentry));
	for (int step = 1; step < MAX_PATH_STEPS; step++) {
		dentry = parent;
		parent = BPF_CORE_READ(dentry, d_parent);
		if (parent == dentry)
			break;
		hash = mix(hash, BPF_CORE_READ(dentry, d_name.hash_len));
	}
	return hash;
}

/* Returns a hash that tells open files with different paths apart, even in reused memory. */
__noinline __u64 file_identity(__u64 address)
{
	struct file *file = (void *)address;
	void *path[2]; /* One read for both of its members costs less than two. */

	bpf_core_read(path, sizeof(path), &file->f_path);

	bool mount_first = !bpf_core_field_offset(((struct path *)0)->mnt);
	struct mount *mount = mount_of(mount_first ? path[0] : path[1]);
	struct dentry *dentry = mount_first ? path[1] : path[0];
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 hash = mix((__u64)mount, 0);

	hash = mix(hash, (__u64)BPF_CORE_READ(mount, mnt_mountpoint));
	hash = mix(hash, hash_names((__u64)dentry));
	hash = mix(hash, BPF_CORE_READ(inode, i_ino));
	hash = mix(hash, BPF_CORE_READ(inode, i_generation));
	hash = mix(hash, (__u64)BPF_CORE_READ(file, f_op));
	return mix(hash, (__u64)dentry);
}
