/* The kernel's names and numbers that only arm64 has. */
#include "model/frames.h"

#include "model/syscalls.h"

/* invoke_syscall() looks a call up in a table, which counts as `entry` on every processor. */
const char *const dispatcher_function = NULL;
const char stub_prefix[] = "__arm64_sys_";

const struct frame_rule arch_frame_rules[] = {
	/* Calls, faults and interrupts all come in through these, and leave through them. */
	{ ROLE_THUNK, NAMES("el0t_*_sync*", "ret_to_user", "enter_from_user_mode",
			    "exit_to_user_mode", "arm64_exit_to_user_mode") },
	{ ROLE_GATE, NAMES("el0_svc*", "do_el0_svc*", "invoke_syscall") },
	{ ROLE_STUB, NAMES("__arm64_sys_*", "__arm64_compat_sys_*") },
	{ ROLE_INTERRUPT, NAMES("el1h_64_irq*", "el1h_64_fiq*", "el0t_*_irq*", "el0t_*_fiq*",
				"el0_interrupt", "el1_interrupt") },
	{ ROLE_FAULT, NAMES("el0_da", "el0_ia", "do_mem_abort") },
	/* A kprobe is a breakpoint. */
	{ ROLE_TRACER, NAMES("el1_dbg", "el1_brk64") },
	{ ROLE_DEFERRED, NAMES("do_notify_resume") },
	{ ROLE_DETOUR, NAMES("do_signal", "get_signal", "setup_rt_frame") },
	{ ROLE_NONE },
};

/* A function opens with ftrace's two no-ops, after a `bti c` where the kernel has BTI. */
bool is_landing_pad(uint64_t offset)
{
	return offset <= 8;
}

const char *arch_abi_name(bool compat, int nr UNUSED)
{
	return compat ? "arm32" : "arm64";
}
