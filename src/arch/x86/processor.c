#include "base/processor.h"

#include <elf.h>

const struct processor processor = {
	.model_keys = { "model name" },
	.pmus = { "cpu", "cpu_core" }, /* a CPU with two kinds of core has a PMU for each */
	.fast_clocks = { "tsc", "kvm-clock", "*tsc_page*" },
	.best_clock = "tsc",
	.unknown_call = 0x3fff,
	.unassigned_call = 400, /* x86-64 keeps 387 to 423 free for good */
	.entry_cycle = 1,
	/* ip, sp, bp and bx; and di and cx, where vfork() keeps its return address. */
	.dwarf = { { EM_X86_64, false, { 16, 7, 6, 3, 5, 2 }, 16 },
		   { EM_386, true, { 8, 4, 5, 3, 7, 1 }, 8 } },
	.code_address_bits = 64,
};
