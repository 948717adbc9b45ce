#include "model/parts.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

const char *const part_names[PART_COUNT] = {
	[PART_COPY] = "copy",
	[PART_MEMORY] = "memory",
	[PART_LOCKS] = "locks",
	[PART_SCHEDULER] = "scheduler",
	[PART_SECURITY] = "security",
	[PART_TIMERS] = "timers",
	[PART_CRYPTO] = "crypto",
	[PART_BPF] = "bpf",
	[PART_PATH] = "path",
	[PART_PAGE_CACHE] = "page-cache",
	[PART_FILESYSTEM] = "filesystem",
	[PART_BLOCK] = "block",
	[PART_PIPE] = "pipe",
	[PART_SOCKET] = "socket",
	[PART_TCP] = "tcp",
	[PART_UDP] = "udp",
	[PART_UNIX] = "unix",
	[PART_IP] = "ip",
	[PART_NETFILTER] = "netfilter",
	[PART_NETDEV] = "netdev",
	[PART_POLL] = "poll",
	[PART_FUTEX] = "futex",
	[PART_PROCESS] = "process",
	[PART_IO_URING] = "io_uring",
	[PART_DRIVER] = "driver",
	[PART_OTHER] = "other",
};

/*
 * The first match wins, so a part stands before those whose wider patterns would take its names.
 * A pattern that starts with an underscore is matched against the whole name. The others see it
 * without its leading underscores, and see a call's stub as `sys_NAME`. A module is looked up as
 * its name and an underscore.
 *
 * A rule also places the unknown functions that were linked between two of its own, so a few names
 * from each source file are enough.
 *
 * A function named `bpf_*` is a helper, or a hook that runs with no program attached. A program
 * itself has no name, and that makes it `bpf`.
 */
// clang-format off
static const struct {
	enum part part;
	const char *const *patterns; /* for fnmatch() */
} rules[] = {
	/* Exceptions to the rows below. */
	{ PART_PATH, NAMES("__fput*", "____fput") },
	{ PART_SECURITY, NAMES("bpf_lsm_*") },
	{ PART_BPF, NAMES("___bpf_prog_run", "__bpf_prog_run*") },

	{ PART_LOCKS, NAMES(
		"*queued_spin_lock_slowpath", "queued_*_lock_slowpath",
		"pv_queued_spin_unlock_slowpath", "pv_wait*", "kvm_wait", "kvm_kick_cpu", "osq_*",
		"__mutex_lock", "mutex_*_slowpath", "mutex_spin_on_owner", "mutex_optimistic_spin",
		"rwsem_*", "rt_mutex_slow*", "rt_spin_lock_slow*", "rtlock_slow*", "__lock_sock") },
	{ PART_COPY, NAMES(
		"copy_to_user*", "copy_from_user*", "copy_user_generic*", "copy_user_*_string",
		"copy_*to_iter*", "copy_*from_iter*", "simple_copy_to_iter", "copyin", "copyout",
		"copy_mc_to_*", "copy_mc_*_string", "copy_mc_fragile", "rep_movs_*", "rep_stos_*",
		"arch_copy_*_user", "arch_clear_user", "clear_user", "clear_user_[oer]*",
		"get_user_[1248]", "get_user_nocheck_*", "put_user_*", "strncpy_from_user",
		"strnlen_user", "check_zeroed_user", "csum_and_copy_*", "csum_partial_copy*",
		"fault_in_*", "iov_iter_zero", "import_iovec", "import_ubuf", "*iovec_from_user",
		"check_object_size", "check_heap_object", "check_*stack_object", "read_zero",
		"read_iter_zero") },
	{ PART_CALLERS, NAMES(
		"memset*", "memcpy*", "memmove*", "memcmp", "memchr*", "str[nl]len", "strlen",
		"str*cmp", "str*cpy", "str*chr*", "sized_strscpy", "raw_spin_*", "raw_read_*",
		"raw_write_*", "raw_callee_save_*", "*queued_spin_unlock", "rt_spin_*",
		"rt_mutex_*", "rt_read_*", "rt_write_*", "mutex_*", "down", "down_*", "up", "up_*",
		"rcu_*", "call_rcu*", "srcu_*", "list_*", "llist_*", "hlist_*", "plist_*", "rb_*",
		"xa_*", "xas_*", "radix_tree_*", "idr_*", "ida_*", "mas_*", "mt_*", "mtree_*",
		"find_*_bit", "bitmap_*", "lockref_*", "refcount_*", "percpu_*", "atomic_*",
		"preempt_count_*", "migrate_*able", "local_bh_*", "do_softirq*", "handle_softirqs",
		"raise_softirq*", "cond_resched*", "might_*", "ktime_get*", "ktime_add_safe",
		"read_tsc", "kvm_clock_*", "kvm_sched_clock*", "pvclock_*", "sched_clock*",
		"native_sched_clock*", "native_*_msr*", "native_apic_*", "x2apic_*", "kvm_*ipi*",
		"kvm_steal_clock", "smp_call_function*", "on_each_cpu*", "*siphash*", "jhash*",
		"get_random_u*", "prandom_*", "rht_*", "rhashtable_*", "*sprintf", "*snprintf",
		"*scnprintf", "number", "format_decode", "put_dec*", "num_to_str", "sort*",
		"bsearch", "iov_iter_*", "sg_*", "csum_partial", "do_csum", "*jiffies*",
		"timespec64_*", "set_normalized_*", "get_timespec64", "put_timespec64",
		"virt_addr_valid", "phys_addr", "from_*[ug]id*", "make_*[ug]id", "map_id_*",
		"in_group_p", "groups_search", "errseq_*", "*_notifier_call_chain", "sw_hweight*",
		"fdget*", "fdput*", "fget*", "fput", "f_unlock_pos", "vfs_read*", "vfs_write*",
		"ksys_read", "ksys_write", "ksys_p[rw]*64", "crc*", "libcrc*", "chksum_*",
		"crypto_shash_*", "bpf_*", "htab_*", "array_map_*", "trie_lookup_elem",
		"skb_copy_bits", "skb_header_pointer", "skb_push", "skb_pull*", "skb_put",
		"skb_ensure_writable", "skb_network_protocol", "nf_reset_ct", "nf_conntrack_put",
		"try_module_get", "module_put") },
	{ PART_SECURITY, NAMES(
		"security_*", "selinux_*", "avc_*", "sidtab_*", "apparmor_*", "aa_*",
		"common_*perm*", "smack_*", "smk_*", "tomoyo_*", "landlock_*", "hook_file_*",
		"hook_inode_*", "hook_path_*", "hook_socket_*", "yama_*", "ima_*", "evm_*",
		"integrity_*", "lsm_*", "cap_*", "audit_*", "netlbl_*", "*_has_perm*") },
	{ PART_BPF, NAMES("cgroup_bpf_run_*", "cls_bpf_*", "sys_bpf") },
	{ PART_CRYPTO, NAMES(
		"crypto_*", "chacha*", "poly1305*", "blake2*", "sha[0-9]*", "md5_*", "aes*", "gcm*",
		"ghash*", "xts_*", "crng_*", "get_random_bytes*", "urandom_*", "random_*",
		"extract_entropy", "sys_getrandom", "tls_*", "skcipher_*") },
	{ PART_IO_URING, NAMES(
		"io_uring_*", "sys_io_uring_*", "io_submit_[sf]*", "io_issue_*", "io_queue_*",
		"io_req_*", "io_cq*", "io_sq*", "io_wq*", "io_rw_*", "io_read*", "io_write*",
		"io_prep_*", "io_import_*", "io_poll_*", "io_file_*", "io_free_*", "io_run_*",
		"io_recv*", "io_send*", "io_rsrc_*", "io_buffer_*", "tctx_task_work*") },
	{ PART_FUTEX, NAMES("futex*", "do_futex", "sys_futex*", "get_futex_key") },
	{ PART_POLL, NAMES(
		"ep_*", "do_epoll_*", "sys_epoll_*", "eventpoll_*", "epoll_*", "sys_*poll",
		"sys_*select*", "do_select", "do_pselect", "core_sys_select", "do_poll*", "poll_*",
		"pollwait", "pollwake", "select_estimate_accuracy", "eventfd_*") },
	{ PART_PIPE, NAMES(
		"pipe_*", "anon_pipe_*", "*_pipe_info", "*do_pipe*", "create_pipe_files", "fifo_*",
		"splice_*", "do_splice*", "direct_splice_*", "do_sendfile", "sys_sendfile*",
		"sys_*splice", "sys_tee", "page_cache_pipe_buf_*", "generic_pipe_buf_*") },
	{ PART_SCHEDULER, NAMES(
		"schedule*", "sched_*", "sys_sched_*", "do_sched_*", "io_schedule*",
		"preempt_schedule*", "finish_task_switch", "switch_to*", "switch_mm*",
		"switch_fpu_*", "try_to_wake_up", "ttwu_*", "wake_up*", "wake_q_*",
		"*_wake_function", "prepare_to_wait*", "finish_wait", "*_wait_queue*", "init_wait*",
		"wait_woken", "wait_for_completion*", "wait_on_bit*", "complete", "complete_all",
		"swake_*", "enqueue_task*", "dequeue_task*", "*queue_entit*", "pick_next_*",
		"pick_task_*", "pick_eevdf", "put_prev_*", "set_next_*", "select_task_rq*",
		"select_idle_*", "update_curr*", "update_load_avg*", "update_rq_clock*",
		"update_cfs_*", "resched_*", "*newidle*", "load_balance", "yield_*", "psi_*",
		"cpuacct_*", "task_sched_runtime", "queue_work*", "queue_delayed_work*",
		"sock_def_readable", "sock_def_wakeup") },
	{ PART_NETFILTER, NAMES(
		"nf_*", "nft_*", "nfnetlink_*", "xt_*", "x_tables_*", "ipt_*", "ip6t_*",
		"ip_tables_*", "ip6_tables_*", "iptable_*", "ip6table_*", "ip_set_*", "ip_vs_*",
		"ebt*", "br_nf_*", "br_netfilter_*", "ipv[46]_conntrack_*", "ipv[46]_confirm",
		"*hash_conntrack*", "expr_call_ops_eval", "*_mt", "*_mt[46]", "*_tg", "*_tg[46]",
		"tcp_in_window", "tcp_options", "tcp_packet", "udp_packet", "ipv6_defrag") },
	{ PART_TCP, NAMES(
		"tcp_*", "tcp[46]_*", "do_tcp_*", "inet_csk_*", "inet6_csk_*", "inet_twsk_*",
		"inet_ehash*", "inet6_ehash*", "inet*_lookup_established", "inet*_lookup_listener",
		"inet*_lhash2_*", "inet*_hash_connect", "inet*_check_established", "inet_unhash",
		"inet_put_port", "inet_bind2_*", "inet_bind_bucket_*", "inet_inherit_port",
		"reqsk_*", "inet_reqsk_*", "cubictcp_*", "bictcp_*", "bbr_*", "mptcp_*",
		"secure_tcp*", "cookie_v[46]_*") },
	{ PART_UDP, NAMES("udp*", "skb_*_udp") },
	{ PART_UNIX, NAMES("unix_*", "scm_*", "wait_for_unix_gc") },
	{ PART_SOCKET, NAMES(
		"sock_*", "sockfd_*", "sockfs_*", "sk_*", "skb_*", "pskb_*", "*_skb_partial",
		"alloc_skb*", "kfree_skb*", "consume_skb", "build_skb*", "napi_*_skb", "napi_skb_*",
		"kmalloc_reserve", "lock_sock*", "release_sock", "datagram_*", "move_addr_to_*",
		"copy_msghdr*", "*msg_copy_msghdr", "do_accept", "do_recvmmsg", "do_sock_*",
		"splice_to_socket", "sys_socket*", "sys_bind*", "sys_listen*", "sys_accept*",
		"sys_connect*", "sys_sendto", "sys_send*msg*", "sys_recv*", "sys_shutdown*",
		"sys_[gs]etsockopt", "sys_get*name", "inet*_sendmsg", "inet*_recvmsg",
		"inet_send_*", "inet*_accept", "inet*_release", "inet*_create", "inet*_getname",
		"inet_sock_*", "inet_*_connect", "inet_shutdown", "netlink_*", "packet_*",
		"vsock_*") },
	{ PART_IP, NAMES(
		"ip_*", "ip[46]_*", "ipv[46]_*", "inet_*", "inet6_*", "fib*", "rt_*", "rt6_*",
		"dst_alloc", "dst_release*", "dst_destroy*", "dst_output", "dst_cache_*", "icmp*",
		"raw_local_*", "raw_v[46]_*", "raw*_sendmsg", "raw*_recvmsg", "arp_*", "ndisc_*",
		"neigh_*", "xfrm*") },
	{ PART_NETDEV, NAMES(
		"dev_queue_xmit*", "dev_hard_start_xmit", "dev_xmit_*", "dev_forward_*",
		"dev_gro_*", "dev_qdisc_*", "dev_kfree_skb*", "netif_*", "netdev_*",
		"net_[rt]x_action", "napi_*", "process_backlog", "enqueue_to_backlog",
		"validate_xmit_*", "loopback_*", "eth_*", "qdisc_*", "sch_*", "cls_*", "act_*",
		"tc_*", "tcf_*", "pfifo_*", "fq_*", "htb_*", "veth_*", "br_*", "bridge_*", "tun_*",
		"vxlan_*", "bond*", "vlan_*", "8021q_*", "macvlan_*", "ipvlan_*",
		"openvswitch_*") },
	{ PART_TIMERS, NAMES(
		"hrtimer_*", "*_hrtimer", "timer_*", "timerqueue_*", "timerfd_*", "*mod_timer*",
		"add_timer*", "*del_timer*", "detach_if_pending", "enqueue_timer",
		"lock_timer_base", "calc_wheel_index", "init_timer_key", "run_timer*",
		"clockevents_*", "tick_*", "lapic_next_*", "posix_*clock*", "posix_get_*",
		"posix_timer*", "posix_cpu_*", "*cpu_clock_*", "do_nanosleep", "common_nsleep*",
		"*etitimer", "sys_clock_*", "sys_*nanosleep", "sys_time*", "sys_gettimeofday",
		"sys_alarm") },
	{ PART_PAGE_CACHE, NAMES(
		"filemap_*", "pagecache_*", "page_cache_*", "generic_file_read_iter",
		"generic_file_write_iter", "generic_file_splice_read", "generic_perform_write",
		"shmem_get_folio*", "shmem_add_to_page_cache", "shmem_undo_range", "find_get_entr*",
		"find_get_pages*", "find_lock_entries", "next_uptodate_*", "read_pages",
		"readahead_*", "ondemand_readahead", "*page_cache_ra", "folio_*_dirt*",
		"folio_*writeback*", "folio_wait_*", "folio_wake_*", "folio_unlock", "folio_lock*",
		"folio_mark_accessed", "folio_end_read", "mark_page_accessed", "unlock_page",
		"balance_dirty_pages*", "noop_dirty_folio", "clear_page_dirty_for_io",
		"write_cache_pages", "writeback_*", "do_writepages", "tag_pages_for_writeback",
		"file_write_and_wait*", "file_check_and_advance_wb_err", "wb_*", "truncate_inode_*",
		"truncate_pagecache*", "truncate_cleanup_*", "invalidate_*_pages*",
		"mapping_*_invalidate", "mapping_evict_folio", "remove_mapping",
		"*_from_page_cache*", "workingset_*", "generic_fadvise") },
	{ PART_PATH, NAMES(
		"link_path_walk", "walk_component", "step_into*", "lookup_fast", "lookup_slow",
		"lookup_open", "lookup_dcache", "lookup_one*", "lookup_mnt", "path_*", "filename_*",
		"getname*", "do_getname", "putname", "user_path_at*", "nd_*", "set_root",
		"set_nameidata", "restore_nameidata", "try_to_unlazy*", "legitimize_*",
		"complete_walk", "terminate_walk", "handle_dots", "follow_dotdot*",
		"traverse_mounts", "pick_link", "open_last_lookups", "inode_permission",
		"generic_permission", "acl_permission_check", "may_open*", "d_*", "dput", "dget*",
		"fast_dput", "dentry_*", "mnt_*", "mntput*", "mntget", "do_filp_open",
		"do_file_open", "do_open", "do_dentry_open", "vfs_open", "build_open_*",
		"alloc_empty_file*", "alloc_file*", "init_file", "file_free*", "file_close_fd*",
		"fput_close*", "filp_*", "alloc_fd", "*_unused_fd*", "fd_install", "close_fd*",
		"pick_file", "expand_files", "do_dup2", "do_fcntl", "do_faccessat", "do_readlinkat",
		"sys_open*", "sys_close*", "sys_dup*", "sys_fcntl*", "sys_*access*",
		"sys_readlink*", "sys_*chdir", "sys_getcwd", "task_work_run") },
	{ PART_FILESYSTEM, NAMES(
		"ext[24]_*", "jbd2_*", "*_this_handle", "add_transaction_credits", "xfs_*",
		"xlog_*", "btrfs_*", "f2fs_*", "zfs_*", "ovl_*", "overlay_*", "nfs*", "sunrpc_*",
		"cifs_*", "ceph_*", "fuse_*", "virtiofs_*", "v9fs_*", "9p_*", "*fat_*",
		"squashfs_*", "erofs_*", "fscrypt_*", "shmem_*", "ramfs_*", "proc_*", "kernfs_*",
		"sysfs_*", "seq_*", "iomap_*", "mpage_*", "block_*", "*_buffer_head", "*_buffers",
		"mark_buffer_*", "*getblk*", "find_get_block*", "breadahead", "brelse", "bh_*",
		"vfs_*", "iterate_dir", "filldir*", "verify_dirent_name", "dcache_*", "offset_*",
		"simple_*", "generic_fill*", "generic_write_*", "generic_file_*", "*_update_time*",
		"file_modified*", "file_remove_privs*", "current_time", "touch_atime",
		"atime_needs_update", "inode_*", "*_inode", "*_inode_dirty", "iput*", "iget*",
		"evict", "cp_*stat*", "fsnotify*", "inotify_*", "fanotify_*", "dnotify_*",
		"locks_*", "posix_lock_*", "flock_*", "posix_acl_*", "*xattr*", "dquot_*", "aio_*",
		"lookup_ioctx", "io_submit_one", "do_io_getevents", "read_events", "sys_io_*",
		"sys_*stat*", "sys_getdents*", "sys_lseek", "sys_*sync", "sys_*truncate",
		"sys_ioctl", "do_vfs_ioctl", "sys_*link*", "sys_rename*", "sys_mkdir*",
		"sys_*chmod*", "sys_*chown*", "notify_change", "setattr_*") },
	{ PART_BLOCK, NAMES(
		"blk*", "bio_*", "submit_bio*", "submit_bh*", "bdev_*", "elv_*", "dd_*", "bfq_*",
		"wbt_*", "rq_qos_*", "sbitmap_*", "update_io_ticks", "dm_*", "md_*", "raid*",
		"loop_*") },
	{ PART_PROCESS, NAMES(
		"kernel_clone", "copy_process", "copy_thread", "copy_creds", "copy_strings*",
		"dup_task_struct", "dup_fd", "*_thread_stack*", "do_exit", "do_group_exit",
		"exit_notify", "exit_files", "release_task", "do_wait", "wait_consider_task",
		"wait_task_*", "kernel_wait*", "do_execve*", "bprm_*", "*_bprm", "begin_new_exec",
		"load_elf_*", "*_elf_tables", "*_pid", "pid_*", "*_pid_nr_ns", "find_*pid*",
		"pidfs_*", "*_signal*", "*sigqueue*", "*_sig_info", "kill_*_info", "*sigaction",
		"*sigprocmask", "*sigmask", "*sigpending*", "*sigcontext*", "*sigframe*",
		"set_current_blocked", "*signalfd*", "*_creds", "cgroup_*_fork", "*prlimit*",
		"*getrusage", "sys_get*id", "sys_set*id", "sys_rt_sig*", "sys_*kill", "sys_clone*",
		"sys_*fork", "sys_exec*", "sys_exit*", "sys_wait*", "sys_*prctl", "sys_*uname",
		"sys_umask", "sys_rseq", "rseq_*", "sys_set_*") },
	{ PART_MEMORY, NAMES(
		"kmalloc*", "kvmalloc*", "kzalloc*", "krealloc*", "kfree*", "kvfree*", "kmem_*",
		"kmemdup*", "slab_*", "*_slab", "*_partial*", "*sheaf*", "*_sheaves", "vmalloc*",
		"vfree*", "vmap*", "*alloc_*page*", "free_*page*", "free_unref_*", "free_pcp*",
		"get_page_from_freelist", "rmqueue*", "clear_page*", "clear_huge_page",
		"copy_page*", "copy_*user_*page", "copy_p[t4um]*_range", "prep_*_page",
		"post_alloc_hook", "mempool_*", "pcpu_*", "page_*", "folio*", "*_folio*",
		"release_pages", "put_page*", "lru_*", "*memcg*", "mem_cgroup_*", "*obj_cgroup*",
		"*objcg*", "*_stock", "*charge*", "mod_*_state", "*page_fault",
		"do_user_addr_fault", "handle_*_fault", "do_*fault", "do_*_page", "wp_page_*",
		"*_user_pages*", "gup_*", "*mmap*", "*munmap*", "mprotect_*", "change_protection*",
		"*mremap*", "*madvise*", "*vma*", "vm_*", "vms_*", "*unmapped_area*", "unmap_*",
		"zap_*", "pte_*", "pmd_*", "pud_*", "pgd_*", "free_p[g4um]*", "*tlb_*", "mm_*",
		"mmput", "mmdrop", "dup_mm", "exit_mm", "shrink_*", "compact_*", "swap_*", "huge*",
		"sys_brk", "do_brk_flags", "sys_mprotect", "sys_mlock*") },
	{ PART_DRIVER, NAMES(
		"read*_null", "write*_null", "write_full", "null_lseek", "chrdev_*", "tty_*",
		"n_tty_*", "pty_*", "uart_*", "serial*", "virtio*", "virtqueue_*", "virtblk_*",
		"virtnet_*", "vring_*", "vp_*", "start_xmit", "nvme_*", "scsi_*", "sd_*", "ata_*",
		"dma_*", "iommu_*", "swiotlb_*", "iowrite*", "ioread*", "pci_*", "usb_*", "drm_*",
		"vhost_*", "ena_*", "gve_*", "mlx*", "netvsc_*", "storvsc_*", "vmbus_*",
		"xennet_*") },
};
// clang-format on

enum part part_named(const char *name)
{
	for_each_part(part)
		if (!strcmp(name, part_names[part]))
			return part;
	return PART_OTHER;
}

/* fnmatch() is slow, and the first character rules most patterns out. */
static bool matches(const char *pattern, const char *name)
{
	return (*pattern == '*' || *pattern == *name) && !fnmatch(pattern, name, 0);
}

const char *function_stem(const char *function, char whole[FUNCTION_STEM_SIZE])
{
	snprintf(whole, FUNCTION_STEM_SIZE, "%.*s", (int)strcspn(function, "."), function);

	const char *stub = strstr(whole, "_sys_");

	return stub ? stub + 1 : whole + strspn(whole, "_");
}

enum part part_of_function(const char *function)
{
	char whole[FUNCTION_STEM_SIZE];
	const char *bare = function_stem(function, whole);

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		for (const char *const *pattern = rules[i].patterns; *pattern; pattern++)
			if (matches(*pattern, **pattern == '_' ? whole : bare))
				return rules[i].part;
	return PART_UNKNOWN;
}

enum part part_of_module(const char *module)
{
	AUTO_FREE char *prefix = xasprintf("%s_", module);
	enum part part = part_of_function(prefix);

	return part >= FIRST_PART ? part : PART_DRIVER;
}
