/* The kernel's names and numbers that only x86-64 has. */
#include "model/frames.h"

#include <asm/unistd.h>

#include "model/syscalls.h"

const char *const dispatcher_function = "x64_sys_call";
const char stub_prefix[] = "__x64_sys_";

const struct frame_rule arch_frame_rules[] = {
	{ ROLE_THUNK,
	  NAMES("__x86_indirect_*", "__x86_return_*", "*_return_thunk", "srso_*", "retbleed_*") },
	/* Under FRED, calls, faults and interrupts all come in through these. */
	{ ROLE_THUNK, NAMES("asm_fred_e*", "fred_entry_from_*", "fred_other", "fred_intx") },
	{ ROLE_GATE, NAMES("entry_SYS*", "entry_INT80*", "*int80_emulation", "do_int80_syscall_32",
			   "do_syscall_64", "*do_fast_syscall_32", "do_SYSENTER_32") },
	{ ROLE_DISPATCHER, NAMES("x64_sys_call", "x32_sys_call", "ia32_sys_call") },
	{ ROLE_STUB,
	  NAMES("__x64_sys_*", "__ia32_sys_*", "__x64_compat_sys_*", "__ia32_compat_sys_*") },
	{ ROLE_INTERRUPT,
	  NAMES("asm_sysvec_*", "asm_common_interrupt", "asm_spurious_interrupt", "sysvec_*",
		"fred_sysvec_*", "fred_extint", "common_interrupt", "*xen_hypervisor_callback") },
	{ ROLE_FAULT, NAMES("asm_exc_page_fault", "exc_page_fault") },
	{ ROLE_NONE },
};

/* A function opens with ftrace's 5-byte no-op, after a 4-byte endbr64 where the kernel has IBT. */
bool is_landing_pad(uint64_t offset)
{
	return offset <= 5 || offset == 9;
}

const char *arch_abi_name(bool compat, int nr)
{
	if (compat)
		return "ia32";
	return nr >= __X32_SYSCALL_BIT ? "x32" : "x64";
}
