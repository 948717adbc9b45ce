/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel's types, with only the fields that bpf/ reads. CO-RE finds each field's real place
 * when the programs are loaded, so neither order nor gaps matter here.
 */
#pragma once

#define __VMLINUX_H__ /* This makes <bpf/bpf_tracing.h> use the kernel's names for registers. */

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
	BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_STACK = 23,
	BPF_MAP_TYPE_RINGBUF = 27,
	BPF_MAP_TYPE_TASK_STORAGE = 29,
};

enum {
	BPF_ANY = 0,
	BPF_NOEXIST = 1,
	BPF_F_NO_PREALLOC = 1,
	BPF_F_USER_STACK = 256,
	BPF_F_MMAPABLE = 1024,
	BPF_LOCAL_STORAGE_GET_F_CREATE = 1,
	BPF_RB_NO_WAKEUP = 1,
	BPF_RB_AVAIL_DATA = 0,
	BPF_RB_RING_SIZE = 1,
};

#define BPF_F_CURRENT_CPU 0xffffffffULL

#define ENOENT 2
#define EAGAIN 11
#define EACCES 13
#define EINTR 4
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define MAX_ERRNO 4095

#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFCHR 0020000
#define S_IFDIR 0040000
#define S_IFREG 0100000
#define S_IFBLK 0060000

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define SOCK_RAW 3
#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_LISTEN 10
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_SCTP 132
#define IPPROTO_MPTCP 262

/* From <linux/magic.h>. */
#define ANON_INODE_FS_MAGIC 0x09041934
#define CEPH_SUPER_MAGIC 0x00c36400
#define CGROUP_SUPER_MAGIC 0x27e0eb
#define CGROUP2_SUPER_MAGIC 0x63677270
#define CIFS_SUPER_MAGIC 0xff534d42
#define DEBUGFS_MAGIC 0x64626720
#define DMA_BUF_MAGIC 0x444d4142
#define FUSE_SUPER_MAGIC 0x65735546
#define HUGETLBFS_MAGIC 0x958458f6
#define NFS_SUPER_MAGIC 0x6969
#define NSFS_MAGIC 0x6e736673
#define PID_FS_MAGIC 0x50494446
#define PIPEFS_MAGIC 0x50495045
#define PROC_SUPER_MAGIC 0x9fa0
#define RAMFS_MAGIC 0x858458f6
#define SMB2_SUPER_MAGIC 0xfe534d42
#define SOCKFS_MAGIC 0x534f434b
#define SYSFS_MAGIC 0x62656572
#define TMPFS_MAGIC 0x01021994
#define TRACEFS_MAGIC 0x74726163
#define V9FS_MAGIC 0x01021997

#define NAME_MAX 255
#define TASK_COMM_LEN 16
#define TASK_UNINTERRUPTIBLE 0x02
#define TASK_STOPPED_OR_TRACED 0x0c
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000
#define JOBCTL_TRAP_FREEZE (1 << 23)
#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_FORKNOEXEC 0x00000040
#define PF_USER_WORKER 0x00004000
#define PF_KTHREAD 0x00200000

#define VM_WRITE 0x02
#define VM_EXEC 0x04
#define VM_ACCESS 0x07
#define VM_SHARED 0x08
#define VM_UFFD_MISSING 0x200
#define FAULT_FLAG_WRITE 0x01
#define FAULT_FLAG_TRIED 0x20
#define FAULT_FLAG_USER 0x40
#define S_PRIVATE 0x200

enum fault_flag {
	FAULT_FLAG_ORIG_PTE_VALID
};

enum bpf_func_id {
	BPF_FUNC_find_vma,
	BPF_FUNC_map_lookup_percpu_elem
};

#define EPOLLONESHOT (1U << 30)
#define PERCPU_REF_DEAD 2

/* From <linux/io_uring.h>. A request's flags begin with those of its SQE. */
#define IOSQE_FIXED_FILE 0x01
#define IOSQE_IO_LINK 0x04
#define IOSQE_IO_HARDLINK 0x08
#define IOSQE_CQE_SKIP_SUCCESS 0x40
#define IORING_CQE_F_MORE 0x02
#define IORING_CQE_F_NOTIF 0x08
#define IORING_OP_POLL_ADD 6
#define IORING_OP_TIMEOUT 11

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct sched_info {
	unsigned long long run_delay;
	unsigned long long last_arrival;
	unsigned long long last_queued;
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

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct cgroup_root *root;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_io_accounting {
	__u64 syscr;
	__u64 syscw;
	__u64 read_bytes;
	__u64 write_bytes;
};

struct rq {
	__u64 clock;
	__u64 prev_steal_time_rq;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota;
	__u64 throttled_time;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct sched_entity {
	__u64 sum_exec_runtime;
	__u64 prev_sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct timens_offsets {
	struct timespec64 monotonic;
};

struct time_namespace {
	struct timens_offsets offsets;
};

struct nsproxy {
	struct time_namespace *time_ns;
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
};

struct mm_struct {
	unsigned long start_code;
	unsigned long end_code;
	unsigned long start_stack;
	unsigned long env_end;
	struct file *exe_file;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
};

typedef struct {
	unsigned long pte;
} pte_t;

struct vm_fault {
	struct vm_area_struct *vma;
	unsigned long pgoff;
	unsigned long address;
	enum fault_flag flags;
	pte_t orig_pte;
};

struct cpumask {
	unsigned long bits[1];
};

struct restart_block {
	void *fn;
};

struct futex_sched_data {
	void *robust_list;
};

struct task_struct {
	void *stack;
	void *robust_list; /* newer kernels have it in the next */
	struct futex_sched_data futex;
	struct restart_block restart_block;
	struct mm_struct *mm;
	struct sched_entity se;
	struct task_group *sched_task_group;
	unsigned int __state;
	unsigned int flags;
	unsigned int on_cpu; /* newer kernels make it a byte, which CO-RE allows only if unsigned */
	int wake_cpu;
	struct cpumask cpus_mask;
	unsigned short migration_disabled;
	int exit_state;
	struct sched_info sched_info;
	int pid;
	int tgid;
	unsigned int ptrace;
	struct task_struct *real_parent;
	struct task_struct *parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct seccomp seccomp;
	unsigned long jobctl;
	bool throttled; /* from Linux 6.18 */
	unsigned long min_flt;
	unsigned long maj_flt;
	unsigned long nvcsw;
	unsigned long nivcsw;
	__u64 start_time;
	char comm[TASK_COMM_LEN];
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	struct css_set *cgroups;
	struct task_io_accounting ioac;
	struct bpf_local_storage *bpf_storage;
	void *worker_private;
	void *io_uring;
};

struct super_block {
	unsigned long s_magic;
};

struct proc_ns_operations {
	const char *name;
};

struct ns_common {
	const struct proc_ns_operations *ops;
};

struct inode {
	void *i_private;
	unsigned short i_mode;
	unsigned int i_flags;
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
	__u32 i_generation;
};

struct qstr {
	__u32 len;
	__u64 hash_len;
	const unsigned char *name;
};

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
};

struct dentry {
	struct inode *d_inode;
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path pwd;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags;
	long long f_pos;
	const struct file_operations *f_op;
	void *private_data;
};

struct tty_file_private {
	struct file *file;
};

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	unsigned short skc_family;
	unsigned char skc_state;
	__be32 skc_daddr;
	__be16 skc_dport;
	struct in6_addr skc_v6_daddr;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_type;
	__u16 sk_protocol;
	atomic_t sk_drops;
	__u32 sk_ack_backlog;
	__u32 sk_max_ack_backlog;
};

struct ipv6_pinfo {
	int mcast_oif;
	union {
		__u16 all;
	} rxopt;
};

struct inet_sock {
	struct ipv6_pinfo *pinet6;
	__be16 inet_sport;
	int mc_index;
	atomic_t inet_id;
};

/* Older kernels have this. */
struct inet_sock___plain_id {
	__u16 inet_id;
};

struct mptcp_sock {
	struct sock *first;
};

typedef struct {
	atomic_t refs;
} refcount_t;

struct sockaddr_un {
	unsigned short sun_family;
};

struct unix_address {
	refcount_t refcnt;
	int len;
	struct sockaddr_un name[0];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct tcp_sock {
	__u32 snd_nxt;
	__u32 write_seq;
	__u32 mss_cache;
	__u32 packets_out;
	__u32 total_retrans;
};

struct timer_list {
	void *function;
};

struct socket {
	struct sock *sk;
};

struct io_uring_sqe {
	__u8 opcode;
};

struct io_uring_cqe {
	__u64 user_data;
	__s32 res;
	__u32 flags;
};

struct io_cqe {
	__u64 user_data;
	__s32 res;
	int fd;
};

struct work_struct {
	void (*func)(struct work_struct *);
};

struct io_wq_work_node {
	struct io_wq_work_node *next;
};

struct io_wq_work_list {
	struct io_wq_work_node *first;
	struct io_wq_work_node *last;
};

struct io_wq_work {
	struct io_wq_work_node list;
};

struct io_worker {
	struct io_wq_work *cur_work;
};

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	__u64 flags;
	struct io_cqe cqe;
	struct io_ring_ctx *ctx;
	struct io_wq_work_node comp_list;
	unsigned int apoll_events;
	struct io_wq_work work;
};

struct io_submit_link {
	struct io_kiocb *head;
};

struct io_submit_state {
	struct io_wq_work_node free_list;
	struct io_wq_work_list compl_reqs;
	struct io_submit_link link;
};

struct io_fixed_file {
	unsigned long file_ptr;
};

struct io_rsrc_node {
	unsigned long file_ptr;
};

struct io_rsrc_data {
	unsigned int nr;
	struct io_rsrc_node **nodes;
};

struct io_file_table {
	struct io_fixed_file *files; /* until Linux 6.12 */
	struct io_rsrc_data data;
};

struct percpu_ref {
	unsigned long percpu_count_ptr;
};

struct io_ring_ctx {
	struct percpu_ref refs;
	struct io_submit_state submit_state;
	struct io_wq_work_list locked_free_list;
	struct io_file_table file_table;
	unsigned int nr_user_files;
};

struct bpf_array {
	void *pptrs[0];
};

typedef struct {
	__u64 v;
} u64_stats_t;

struct bpf_prog_stats {
	u64_stats_t misses;
};

struct bpf_prog {
	struct bpf_prog_stats *stats;
};

struct hrtimer {
	void *function;
};

struct hw_perf_event {
	struct hrtimer hrtimer;
};

struct tracepoint_func {
	void *func;
};

struct tracepoint {
	struct tracepoint_func *funcs;
};

struct bpf_raw_event_map {
	struct tracepoint *tp;
};

struct bpf_raw_tp_link {
	struct bpf_raw_event_map *btp;
};

struct bpf_perf_link {
	struct file *perf_file;
};

struct bpf_prog_array_item {
	struct bpf_prog *prog;
};

struct bpf_prog_array {
	struct bpf_prog_array_item items[0];
};

struct trace_event_call {
	struct tracepoint *tp;
	struct bpf_prog_array *prog_array;
};

struct perf_event {
	struct trace_event_call *tp_event;
	struct hw_perf_event hw;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

/* What the classic tracepoints pass. */
struct trace_event_raw_sys_enter {
	long id;
};

struct trace_event_raw_sys_exit {
	long ret;
};

struct trace_event_raw_task_rename {
	int pid;
	char newcomm[TASK_COMM_LEN];
};

struct trace_event_raw_io_uring_submit_req {
	void *req;
};

struct trace_event_raw_io_uring_req_failed {
	void *req;
	__u8 opcode;
};

struct trace_event_raw_io_uring_queue_async_work {
	void *req;
};

struct trace_event_raw_io_uring_poll_arm {
	void *req;
};

struct trace_event_raw_io_uring_task_add {
	void *req;
};

struct trace_event_raw_io_uring_complete {
	void *ctx;
	void *req;
	__u64 user_data;
	int res;
	unsigned int cflags;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct bpf_iter__task_vma {
	struct bpf_iter_meta *meta;
	struct vm_area_struct *vma;
};

#pragma clang attribute pop
