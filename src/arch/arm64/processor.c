#include "base/processor.h"

#include <elf.h>

const struct processor processor = {
	.model_keys = { "CPU implementer", "CPU part" },
	.pmus = { "armv[89]_*", "apple_*_pmu" },
	.fast_clocks = { "arch_sys_counter" },
	.best_clock = "arch_sys_counter",
	.unknown_call = 0x3fff,
	.unassigned_call = 400, /* 295 to 402 are kept free for good */
	.entry_cycle = 48, /* it draws each call's stack offset from a batch of random numbers */
	.dwarf = { { EM_AARCH64,
		     false,
		     { 32, 31, 29, 30, 19, 20 },
		     30 } }, /* pc, sp, x29, x30, x19 and x20 */
	.link_register = 3,
	.code_address_bits = 48,
};
