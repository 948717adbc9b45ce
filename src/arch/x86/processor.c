#include "base/processor.h"

#include <sys/syscall.h>

const struct processor processor = {
	.model_key = "model name",
	.pmus = { "cpu", "cpu_core" }, /* a CPU with two kinds of core has a PMU for each */
	.fast_clocks = { "tsc", "kvm-clock", "*tsc_page*" },
	.best_clock = "tsc",
	.unknown_call = 0x3fff,
	.unassigned_call = 400, /* x86-64 keeps 387 to 423 free for good */
	.open_call = SYS_open,
	.link_call = SYS_link,
	.unlink_call = SYS_unlink,
	.dwarf_registers = { 16, 7, 6, 3 }, /* the return address, rsp, rbp and rbx */
};
