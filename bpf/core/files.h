/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The file behind a descriptor, and its kind. */
#pragma once

#include "bpf/core/maps.h"

static __always_inline struct file *file_at(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = task->files->fdt;
	struct file *file = NULL;

	if (fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(file), table->fd + fd);
	return file;
}

static __always_inline enum file_class socket_class(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	__u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
	__u16 protocol = BPF_CORE_READ(sock, sk_protocol);

	if (family == AF_UNIX)
		return CLASS_UNIX;
	if ((family != AF_INET && family != AF_INET6) || BPF_CORE_READ(sock, sk_type) == SOCK_RAW)
		return CLASS_SOCKET;
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP)
		return CLASS_TCP;
	return protocol == IPPROTO_UDP ? CLASS_UDP : CLASS_SOCKET;
}

/* Terminals have many major numbers, but the private data of each points back at its file. */
static __always_inline bool is_terminal(struct file *file)
{
	struct tty_file_private *private = BPF_CORE_READ(file, private_data);

	return private && BPF_CORE_READ(private, file) == file;
}

#define EIGHT(text) (*(const __u64 *)(text))

/* Files without an inode of their own differ only in their names. */
static __always_inline enum file_class anonymous_class(struct file *file)
{
	__u64 name = 0;

	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (name == EIGHT("[eventfd]"))
		return CLASS_EVENTFD;
	if (name == EIGHT("[eventpoll]"))
		return CLASS_EPOLL;
	if (name == EIGHT("[timerfd]"))
		return CLASS_TIMERFD;
	if (name == EIGHT("[signalfd]"))
		return CLASS_SIGNALFD;
	return name == EIGHT("[io_uring]") ? CLASS_IO_URING : CLASS_ANONYMOUS;
}

static __always_inline enum file_class filesystem_class(__u32 magic, bool directory)
{
	switch (magic) {
	case PROC_SUPER_MAGIC:
		return CLASS_PROCFS;
	case SYSFS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
		return CLASS_SYSFS;
	case NFS_SUPER_MAGIC:
	case CIFS_SUPER_MAGIC:
	case SMB2_SUPER_MAGIC:
	case CEPH_SUPER_MAGIC:
	case V9FS_MAGIC:
		return CLASS_NETWORK;
	case FUSE_SUPER_MAGIC:
		return CLASS_FUSE;
	case PID_FS_MAGIC:
	case NSFS_MAGIC:
		return CLASS_ANONYMOUS;
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
	case HUGETLBFS_MAGIC:
		return directory ? CLASS_DIRECTORY : CLASS_TMPFS;
	default:
		return directory ? CLASS_DIRECTORY : CLASS_DISK;
	}
}

static __always_inline enum file_class class_of(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;

	if (type == S_IFIFO)
		return CLASS_PIPE;
	if (type == S_IFCHR || type == S_IFBLK)
		return type == S_IFCHR && is_terminal(file) ? CLASS_TERMINAL : CLASS_DEVICE;

	__u32 magic = BPF_CORE_READ(inode, i_sb, s_magic);

	if (magic == SOCKFS_MAGIC)
		return socket_class(file);
	if (magic == ANON_INODE_FS_MAGIC)
		return anonymous_class(file);
	return filesystem_class(magic, type == S_IFDIR);
}

/* This is global so that the verifier checks it once, and not once for each path to it. */
__noinline int class_at(__u64 file)
{
	return class_of((struct file *)file);
}
