#include "model/reasons.h"

#include <string.h>

#include "base/text.h"
#include "bpf/terms.h"

const char *const reason_names[REASON_COUNT] = {
	[REASON_CPU] = "cpu",	      [REASON_THROTTLED] = "throttled",
	[REASON_STOPPED] = "stopped", [REASON_MEMORY] = "memory",
	[REASON_LOCK] = "lock",	      [REASON_DISK] = "disk",
	[REASON_MUTEX] = "mutex",     [REASON_FULL] = "full",
	[REASON_INPUT] = "input",     [REASON_POLL] = "poll",
	[REASON_FUTEX] = "futex",     [REASON_TIMER] = "timer",
	[REASON_CHILD] = "child",     [REASON_SIGNAL] = "signal",
	[REASON_OTHER] = "other",     [REASON_SCANNER] = "scanner",
	[REASON_KERNEL] = "kernel",   [REASON_NETWORK] = "network",
	[REASON_BACKOFF] = "backoff",
};

/*
 * The patterns see what function_stem() returns. Kernels inline different functions, so most waits
 * have several names.
 */
// clang-format off
static const char *const *const patterns[REASON_COUNT] = {
	[REASON_CPU] = NAMES("preempt_schedule*", "cond_resched*", "do_sched_yield"),
	[REASON_STOPPED] = NAMES("ptrace_stop", "ptrace_notify", "ptrace_do_notify", "do_signal_stop",
		"do_freezer_trap", "refrigerator"),
	[REASON_MEMORY] = NAMES("balance_dirty_pages*", "reclaim_throttle", "congestion_wait",
		"try_to_free_*pages", "shrink_node*", "throttle_direct_reclaim",
		"try_to_compact_pages", "alloc_pages_slowpath", "mem_cgroup_handle_over_high",
		"mem_cgroup_oom*", "migration_entry_wait*", "handle_userfault"),
	[REASON_SCANNER] = NAMES("fanotify_get_response", "fanotify_handle_event"),
	[REASON_LOCK] = NAMES("mutex_lock*", "ww_mutex_lock*", "rt_mutex_lock*", "rt_mutex_slowlock*",
		"rt_spin_lock*", "rt_read_lock", "rt_write_lock", "rtlock_*", "down", "down_*",
		"rwsem_down_*", "rwbase_*_lock", "percpu_rwsem_wait", "percpu_down_*", "ldsem_down_*",
		"lock_sock*", "vma_start_write", "locks_lock_inode_wait", "flock_lock_inode*",
		"posix_lock_inode*", "do_lock_file_wait", "fcntl_setlk*", "break_lease", "sys_flock",
		"do_semtimedop"),
	[REASON_KERNEL] = NAMES("synchronize_*rcu*", "wait_rcu_gp", "rcu_barrier", "rcu_sync_enter",
		"synchronize_net", "expand_fdtable", "expand_files", "stop_one_cpu", "stop_machine*",
		"affine_move_task", "lru_add_drain_all", "call_usermodehelper_exec"),
	[REASON_DISK] = NAMES("io_schedule*", "wait_for_completion_io*", "bit_wait_io*",
		"folio_wait_*", "folio_lock*", "wait_on_page_*", "lock_page*", "wait_on_buffer",
		"lock_buffer", "submit_bio_wait", "blk_wait_io", "blk_io_schedule", "blk_mq_get_tag",
		"rq_qos_wait", "blkcg_maybe_throttle_current", "iomap_dio_rw", "inode_dio_wait*",
		"wb_wait_for_completion", "inode_wait_for_writeback", "jbd2_log_wait_*",
		"jbd2_journal_stop", "wait_transaction_*", "xlog_*", "vfs_fsync*", "do_fsync",
		"sys_fsync", "sys_fdatasync",
		"rpc_wait_bit_killable", "request_wait_answer", "p9_client_rpc"),
	[REASON_FULL] = NAMES("*pipe_write", "pipe_wait_writable", "opipe_prep", "wait_for_space",
		"sk_stream_wait_memory", "sock_alloc_send_pskb", "sock_wait_for_wmem",
		"unix_wait_for_peer", "netlink_attachskb", "n_tty_write", "tty_wait_until_sent",
		"eventfd_write", "do_msgsnd", "do_mq_timedsend", "sk_stream_wait_close"),
	[REASON_INPUT] = NAMES("*pipe_read", "pipe_wait_readable", "ipipe_prep", "splice_from_pipe_next",
		"wait_for_partner", "fifo_open", "sk_wait_data", "skb_wait_for_more_packets",
		"unix_stream_data_wait", "unix_stream_read_generic", "inet_csk_accept",
		"inet_stream_connect", "sk_stream_wait_connect", "do_accept", "sock_recvmsg",
		"n_tty_read", "n_tty_wait_for_input", "eventfd_read", "inotify_read", "fanotify_read",
		"devkmsg_read", "do_syslog", "evdev_read", "tun_do_read", "fuse_dev_do_read",
		"do_msgrcv", "do_mq_timedreceive"),
	[REASON_POLL] = NAMES("ep_poll", "do_epoll_*wait*", "do_select", "sys_*select*", "do_poll",
		"sys_*poll", "poll_schedule_timeout", "io_cqring_wait*", "sys_io_uring_enter",
		"io_wq_worker", "io_sq_thread", "vhost_task_fn", "read_events", "do_io_getevents",
		"sys_io_*getevents", "do_restart_poll"),
	[REASON_FUTEX] = NAMES("futex_wait*", "futex_do_wait", "futex_lock_pi", "do_futex",
		"sys_futex*"),
	[REASON_TIMER] = NAMES("*nanosleep*", "common_nsleep*", "*_nsleep*", "timerfd_read*"),
	[REASON_CHILD] = NAMES("do_wait", "kernel_wait*", "wait_for_vfork_done", "kernel_clone"),
	[REASON_SIGNAL] = NAMES("sys_pause", "*sigsuspend", "*sigtimedwait*", "signalfd_read*",
		"signalfd_dequeue"),
};
// clang-format on

enum reason reason_named(const char *name)
{
	enum reason reason = 0;

	while (reason < REASON_OTHER && strcmp(reason_names[reason], name))
		reason++;
	return reason;
}

bool reason_is_stall(enum reason reason)
{
	return reason <= REASON_FULL && reason != REASON_STOPPED;
}

static bool matches(const char *const *choices, const char *function)
{
	char whole[FUNCTION_STEM_SIZE];

	return names_match(choices, function_stem(function, whole));
}

enum reason reason_of_function(const char *function)
{
	for_each_reason(reason)
		if (function && patterns[reason] && matches(patterns[reason], function))
			return reason;
	return REASON_OTHER;
}

// clang-format off
static const struct {
	enum sleep_mark mark;
	enum awaited awaited;
	const char *const *functions;
	const char *lock; /* what a lock under such a function guards; the first that fits holds */
} marks[] = {
	{ MARK_STORAGE, AWAITED_UNKNOWN,
	  NAMES("ext[24]_*", "jbd2_*", "xfs_*", "btrfs_*", "f2fs_*", "bch2_*", "zfs_*",
		"zpl_*", "nfs*", "cifs_*", "ceph_*", "fuse_*", "v9fs_*", "*fat_*", "squashfs_*",
		"erofs_*", "gfs2_*", "ocfs2_*", "iomap_*", "blk*", "submit_bio*", "md_*", "dm_*",
		"nvme_*", "scsi_*", "sync_inodes_sb", "sync_filesystem", "filemap_fault",
		"swap_read*", "sb_start_*") },
	{ MARK_AIO, AWAITED_UNKNOWN,
	  NAMES("read_events", "do_io_getevents", "sys_io_*getevents") },
	{ MARK_RING, AWAITED_UNKNOWN,
	  NAMES("io_cqring_wait*", "sys_io_uring_enter") },
	{ MARK_SELECT, AWAITED_UNKNOWN,
	  NAMES("do_select", "sys_*select*") },
	{ MARK_FILE_LOCK, AWAITED_UNKNOWN,
	  NAMES("*_lock_inode*", "do_lock_file_wait", "fcntl_setlk*", "sys_flock"),
	  "a file lock" },
	{ MARK_SEMAPHORE, AWAITED_UNKNOWN,
	  NAMES("do_semtimedop"), "a semaphore" },
	{ MARK_MAPPINGS, AWAITED_MMAP_LOCK,
	  NAMES("vm_mmap_pgoff", "vm_munmap", "do_mprotect_pkey", "*do_madvise",
		"madvise_lock", "sys_brk", "sys_mremap", "dup_mmap", "lock_mm_and_find_vma",
		"vma_start_write", "mmap_*_lock*"), "mmap_lock" },
	{ MARK_POSITION, AWAITED_POSITION_LOCK,
	  NAMES("fdget_pos", "f_lock_pos"), "a file's position" },
	{ MARK_SOCKET, AWAITED_SOCKET_LOCK,
	  NAMES("lock_sock*"), "a socket's lock" },
	{ MARK_PIPE, AWAITED_PIPE_LOCK,
	  NAMES("*pipe_read", "*pipe_write", "pipe_ioctl", "pipe_lock"),
	  "a pipe's lock" },
	{ MARK_INODE, AWAITED_INODE_LOCK,
	  NAMES("*_write_iter", "*_buffered_write", "xfs_ilock", "btrfs_inode_lock",
		"path_openat", "open_last_lookups", "lookup_slow", "filename_create", "do_unlinkat",
		"filename_unlinkat", "start_dirop", "lock_rename", "iterate_dir", "do_truncate",
		"chmod_common"), "an inode's lock" },
	{ MARK_FD_TABLE, AWAITED_UNKNOWN,
	  NAMES("expand_fdtable", "expand_files", "alloc_fd", "get_unused_fd_flags") },
	{ MARK_DIRTYING, AWAITED_UNKNOWN,
	  NAMES("*page_mkwrite*", "fault_dirty_shared_page", "wp_page_shared") },
};
// clang-format on

struct sleep_signs sleep_signs_of(const char *function)
{
	struct sleep_signs signs = { reason_of_function(function) };

	for (size_t i = 0; function && i < ARRAY_SIZE(marks); i++)
		signs.marks |= matches(marks[i].functions, function) ? marks[i].mark : 0;
	return signs;
}

void sleep_signs_add(struct sleep_signs *signs, struct sleep_signs frame)
{
	if (frame.named < signs->named)
		signs->named = frame.named;
	signs->marks |= frame.marks;
}

/* The index of the first of `marks` that names a lock and fits, or -1. */
static int lock_mark(struct sleep_signs signs)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (marks[i].lock && signs.marks & marks[i].mark)
			return (int)i;
	return -1;
}

const char *kernel_lock_name(struct sleep_signs signs)
{
	int found = lock_mark(signs);

	return found < 0 ? NULL : marks[found].lock;
}

const char *const awaited_names[AWAITED_COUNT] = {
	[AWAITED_MMAP_LOCK] = "mmap_lock",
	[AWAITED_POSITION_LOCK] = "position_lock",
	[AWAITED_SOCKET_LOCK] = "socket_lock",
	[AWAITED_PIPE_LOCK] = "pipe_lock",
	[AWAITED_INODE_LOCK] = "inode_lock",
	[AWAITED_FD_TABLE] = "fd_table",
	[AWAITED_WRITE_BACK] = "write_back",
	[AWAITED_DELAYED_ACK] = "delayed_ack",
	[AWAITED_SYN] = "syn",
};

enum awaited sleep_awaited(struct sleep_signs signs, uint32_t flags, enum reason reason)
{
	if (reason == REASON_NETWORK && flags & (STACK_TCP_NAGLE | STACK_TCP_SYN))
		return flags & STACK_TCP_SYN ? AWAITED_SYN : AWAITED_DELAYED_ACK;
	if (reason == REASON_KERNEL && signs.marks & MARK_FD_TABLE)
		return AWAITED_FD_TABLE;
	if (reason_is_stall(reason) && signs.marks & MARK_DIRTYING)
		return AWAITED_WRITE_BACK;

	int found = reason == REASON_LOCK ? lock_mark(signs) : -1;

	return found < 0 ? AWAITED_UNKNOWN : marks[found].awaited;
}

/* The reason of an interruptible sleep, where its flags know better than its frames. */
static enum reason flagged_reason(struct sleep_signs signs, uint32_t flags)
{
	enum reason named = signs.named;
	bool is_for_peer = named == REASON_INPUT || named == REASON_POLL || named == REASON_FULL;

	if (named == REASON_FUTEX && flags & STACK_FUTEX_LOCK)
		return REASON_MUTEX;
	if (is_for_peer && flags & (STACK_HELD_BY_TCP | STACK_AFTER_TCP_TIMER))
		return REASON_NETWORK;
	if (flags & STACK_AFTER_REFUSAL &&
	    (named == REASON_TIMER || (signs.marks & MARK_SELECT && flags & STACK_NO_DESCRIPTORS)))
		return REASON_BACKOFF;
	/* A write to the page cache is done at once, so for a ring only a read shows anything. */
	if ((signs.marks & MARK_AIO && flags & (STACK_BEGAN_READ | STACK_BEGAN_WRITE)) ||
	    (signs.marks & MARK_RING && named == REASON_POLL && flags & STACK_BEGAN_READ))
		return REASON_DISK;
	return named;
}

enum reason sleep_reason(struct sleep_signs signs, uint32_t flags)
{
	enum reason named = signs.named;

	if (flags & STACK_STOPPED && !reason_is_stall(named))
		return REASON_STOPPED;
	if (!(flags & STACK_UNINTERRUPTIBLE))
		return flagged_reason(signs, flags);
	/* vfork() waits uninterruptibly for its child, and the old freezer holds a thread so. */
	if (named <= REASON_FULL || named == REASON_CHILD)
		return named;
	/* Each file system has waits of its own, for its journal and its transactions. */
	return signs.marks & MARK_STORAGE ? REASON_DISK : REASON_KERNEL;
}

enum waking_frame waking_frame_of(const char *function)
{
	if (!function)
		return WAKING_PLAIN;
	if (matches(NAMES("process_backlog"), function))
		return WAKING_LOOPBACK;
	return matches(NAMES("do_softirq", "handle_softirqs", "run_ksoftirqd"), function)
		       ? WAKING_SOFTIRQ
		       : WAKING_PLAIN;
}

bool runs_timers(const char *function)
{
	return function && matches(NAMES("hrtimer_wakeup", "hrtimer_run_queues", "process_timeout",
					 "call_timer_fn", "run_timer_softirq", "run_timers"),
				   function);
}
