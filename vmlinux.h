/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel's types, with only the fields that bpf/ reads. CO-RE finds each field's real place
 * when the programs are loaded, so neither order nor gaps matter here.
 */
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;

enum {
	false,
	true
};

/* From the stable ABI in <linux/bpf.h>. */
enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_RINGBUF = 27,
	BPF_MAP_TYPE_TASK_STORAGE = 29,
};

enum {
	BPF_ANY = 0,
	BPF_NOEXIST = 1,
	BPF_F_NO_PREALLOC = 1,
	BPF_F_MMAPABLE = 1024,
	BPF_LOCAL_STORAGE_GET_F_CREATE = 1,
	BPF_RB_NO_WAKEUP = 1,
};

#define EINTR 4
#define ENOSYS 38
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define MAX_ERRNO 4095

#define TASK_DEAD 0x80
#define PF_KTHREAD 0x00200000
#define TS_COMPAT 0x0002

enum syscall_work_bit {
	SYSCALL_WORK_BIT_SYSCALL_AUDIT
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	unsigned long r11;
	unsigned long ax;
	unsigned long cx;
	unsigned long di;
	unsigned long orig_ax;
	unsigned long ip;
	unsigned long flags;
};

struct thread_info {
	unsigned long syscall_work;
	__u32 status;
};

struct sched_info {
	unsigned long long run_delay;
};

struct pid_namespace;

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct seccomp {
	int mode;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	unsigned int on_cpu; /* newer kernels make it a byte, which CO-RE allows only if unsigned */
	int exit_state;
	struct sched_info sched_info;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct seccomp seccomp;
};

struct file_operations {
	long (*read)(void);
	long (*write)(void);
	long (*read_iter)(void);
	long (*write_iter)(void);
};

struct file {
	const struct file_operations *f_op;
};

struct bpf_iter__task {
	struct task_struct *task;
};

#pragma clang attribute pop
