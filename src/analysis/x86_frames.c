#include "analysis/frames.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "model/families.h"

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

const char dispatcher_function[] = "x64_sys_call";

/* Names differ between kernels, so each role lists those of all of them. The first match wins. */
static const struct {
	enum frame_role role;
	const char *const *patterns;
} rules[] = {
	{ ROLE_THUNK,
	  PATTERNS("__x86_indirect_*", "__x86_return_*", "*_return_thunk", "srso_*", "retbleed_*",
		   "__SCT__*", "arch_rethook_trampoline", "__kretprobe_trampoline") },
	{ ROLE_GATE, PATTERNS("entry_SYS*", "entry_INT80*", "*int80_emulation",
			      "do_int80_syscall_32", "do_syscall_64", "*do_fast_syscall_32",
			      "do_SYSENTER_32", "syscall_enter_from_user_mode*",
			      "syscall_exit_to_user_mode*", "*exit_to_user_mode_prepare") },
	{ ROLE_FILTER, PATTERNS("__secure_computing", "__seccomp_filter", "seccomp_run_filters",
				"__seccomp_permit_syscall", "ptrace_report_syscall*",
				"ptrace_notify", "syscall_user_dispatch") },
	{ ROLE_AUDIT, PATTERNS("__audit_syscall_*", "audit_syscall_*", "syscall_enter_audit",
			       "audit_context", "audit_dummy_context") },
	{ ROLE_DISPATCHER, PATTERNS(dispatcher_function, "x32_sys_call", "ia32_sys_call") },
	{ ROLE_STUB, PATTERNS("__x64_sys_*", "__ia32_sys_*", "__x64_compat_sys_*",
			      "__ia32_compat_sys_*", "__do_sys_*") },
	{ ROLE_TRACER,
	  PATTERNS("bpf_trace_run*", "__bpf_trace_*", "__traceiter_*", "syscall_trace_*",
		   "trace_syscall_*", "syscall_exit_work", "perf_syscall_*", "perf_trace_*",
		   "__bpf_prog_e*", "__bpf_tramp_*", "ftrace_*", "*kprobe_*", "*kretprobe*",
		   "*rethook*", "trace_call_bpf") },
	{ ROLE_VFS, PATTERNS("new_sync_read", "new_sync_write", "do_iter_read", "do_iter_write",
			     "do_iter_readv_writev", "do_loop_readv_writev") },
	{ ROLE_VFS_CHORE,
	  PATTERNS("rw_verify_area", "__get_task_ioprio", "*_file_permission", "*fsnotify*",
		   "*import_iovec", "import_ubuf", "iovec_from_user", "copy_iovec_from_user",
		   "iov_iter_init", "kfree", "__cond_resched", "__rcu_read_*lock",
		   "percpu_down_read*", "__percpu_down_read", "rcuwait_wake_up", "file_*_write",
		   "sb_*_write") },
	{ ROLE_HELPER, PATTERNS("bpf_*", "*_map_lookup_elem", "migrate_*able") },
	{ ROLE_INTERRUPT,
	  PATTERNS("asm_sysvec_*", "asm_common_interrupt", "asm_spurious_interrupt", "sysvec_*",
		   "fred_sysvec_*", "common_interrupt", "*xen_hypervisor_callback") },
	{ ROLE_FAULT, PATTERNS("asm_exc_page_fault", "exc_page_fault") },
	{ ROLE_DEFERRED,
	  PATTERNS("exit_to_user_mode_loop", "task_work_run", "arch_do_signal_or_restart",
		   "schedule", "ret_from_fork*", "*rseq_handle_*", "mem_cgroup_handle_over_high",
		   "__mem_cgroup_handle_over_high", "blkcg_maybe_throttle_current") },
};

enum frame_role frame_role(const char *name)
{
	char stem[128];

	if (!name)
		return ROLE_UNNAMED;
	snprintf(stem, sizeof(stem), "%.*s", (int)strcspn(name, "."), name);
	for (size_t i = 0; i < FAMILY_COUNT; i++)
		if (!strcmp(stem, families[i].vfs_function))
			return ROLE_VFS;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		for (const char *const *pattern = rules[i].patterns; *pattern; pattern++)
			if (!fnmatch(*pattern, stem, 0))
				return rules[i].role;
	return ROLE_NONE;
}

/* A function opens with ftrace's 5-byte no-op, after a 4-byte endbr64 where the kernel has IBT. */
bool is_landing_pad(uint64_t offset)
{
	return offset <= 5 || offset == 9;
}

char *stub_function(const char *syscall)
{
	return xasprintf("__x64_sys_%s", syscall);
}
