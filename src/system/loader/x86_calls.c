#include "system/loader/internal.h"

#include <asm/unistd.h>

static const struct {
	const char *name;
	uint8_t trait;
} named_traits[] = {
	{ "execve", TRAIT_EXEC },
	{ "rt_sigreturn", TRAIT_NO_RESULT },
	{ "sigreturn", TRAIT_NO_RESULT },
};

void describe_calls(struct trace_bpf *skeleton)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_traits); i++) {
		for (int compat = 0; compat < 2; compat++) {
			int nr;

			if (syscall_number(compat ? ABI_IA32 : ABI_X64, named_traits[i].name, &nr))
				skeleton->rodata->traits[compat][nr] |= named_traits[i].trait;
		}
	}
}

void decode_call(uint64_t call, enum abi *abi, int *nr)
{
	*nr = (int)(uint32_t)call;
	*abi = call & CALL_COMPAT ? ABI_IA32 : ABI_X64;
	if (*abi == ABI_X64 && *nr >= __X32_SYSCALL_BIT) {
		*abi = ABI_X32;
		*nr -= __X32_SYSCALL_BIT;
	}
}
