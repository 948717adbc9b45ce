#include "model/frames.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "model/calls.h"

/* Names differ between kernels, so each role lists those of all of them. The first match wins. */
static const struct frame_rule rules[] = {
	{ ROLE_THUNK, NAMES("__SCT__*", "arch_rethook_trampoline", "__kretprobe_trampoline") },
	{ ROLE_GATE, NAMES("syscall_enter_from_user_mode*", "syscall_exit_to_user_mode*",
			   "*exit_to_user_mode_prepare") },
	/* These choose where a call's stack begins. */
	{ ROLE_GATE_CHORE, NAMES("get_random_u16", "get_random_u32", "prandom_u32_state") },
	{ ROLE_FILTER, NAMES("__secure_computing", "__seccomp_filter", "seccomp_run_filters",
			     "__seccomp_permit_syscall", "ptrace_report_syscall*", "ptrace_notify",
			     "syscall_user_dispatch") },
	{ ROLE_AUDIT, NAMES("__audit_syscall_*", "audit_syscall_*", "syscall_enter_audit",
			    "audit_context", "audit_dummy_context") },
	{ ROLE_FAULT_EVENT, NAMES("*perf_sw_event", "perf_swevent_*") },
	{ ROLE_STUB, NAMES("__do_sys_*") },
	{ ROLE_TRACER, NAMES("bpf_trace_run*", "__bpf_trace_*", "__traceiter_*", "syscall_trace_*",
			     "trace_syscall_*", "syscall_exit_work", "perf_syscall_*",
			     "perf_trace_*", "__bpf_prog_e*", "__bpf_tramp_*", "ftrace_*",
			     "*kprobe_*", "*kretprobe*", "*rethook*", "trace_call_bpf") },
	{ ROLE_VFS, NAMES("new_sync_read", "new_sync_write", "do_iter_read", "do_iter_write",
			  "do_iter_readv_writev", "do_loop_readv_writev") },
	{ ROLE_VFS_CHORE,
	  NAMES("rw_verify_area", "__get_task_ioprio", "*_file_permission", "*fsnotify*",
		"*import_iovec", "import_ubuf", "iovec_from_user", "copy_iovec_from_user",
		"iov_iter_init", "kfree", "__cond_resched", "__rcu_read_*lock", "percpu_down_read*",
		"__percpu_down_read", "rcuwait_wake_up", "file_*_write", "sb_*_write") },
	{ ROLE_HELPER, NAMES("bpf_*", "*_map_lookup_elem", "migrate_*able") },
	{ ROLE_UNMASK, NAMES("_raw_*_unlock_irq*", "raw_spin_rq_unlock*", "finish_task_switch",
			     "finish_lock_switch") },
	{ ROLE_DEFERRED, NAMES("exit_to_user_mode_loop", "task_work_run", "*rseq_handle_*",
			       "mem_cgroup_handle_over_high", "__mem_cgroup_handle_over_high",
			       "blkcg_maybe_throttle_current") },
	{ ROLE_DETOUR,
	  NAMES("arch_do_signal_or_restart", "schedule", "ret_from_fork*", "task_numa_work") },
	{ ROLE_NONE },
};

static enum frame_role match(const struct frame_rule *rule, const char *name)
{
	for (; rule->role; rule++)
		for (const char *const *pattern = rule->patterns; *pattern; pattern++)
			if (!fnmatch(*pattern, name, 0))
				return rule->role;
	return ROLE_NONE;
}

enum frame_role frame_role(const char *name)
{
	char stem[128];

	if (!name)
		return ROLE_UNNAMED;
	snprintf(stem, sizeof(stem), "%.*s", (int)strcspn(name, "."), name);
	for_each_family(family)
		if (!strcmp(stem, family->vfs_function))
			return ROLE_VFS;
	return match(arch_frame_rules, stem) ?: match(rules, stem);
}
