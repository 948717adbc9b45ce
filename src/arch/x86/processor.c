#include "base/processor.h"

const struct processor processor = {
	.model_keys = { "model name" },
	.pmus = { "cpu", "cpu_core" }, /* a CPU with two kinds of core has a PMU for each */
	.fast_clocks = { "tsc", "kvm-clock", "*tsc_page*" },
	.best_clock = "tsc",
	.unknown_call = 0x3fff,
	.unassigned_call = 400, /* x86-64 keeps 387 to 423 free for good */
	.entry_cycle = 1,
	.dwarf_registers = { 16, 7, 6, 3 }, /* rip, rsp, rbp and rbx */
	.dwarf_return_address = 16,
	.code_address_bits = 64,
};
