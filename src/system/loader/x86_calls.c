#include "system/loader/internal.h"

#include <asm/unistd.h>
#include <string.h>

static uint8_t traits_of(const char *name, const struct trace_request *request)
{
	uint8_t traits = 0;

	if (!strcmp(name, "execve"))
		traits |= TRAIT_EXEC;
	if (!strcmp(name, "rt_sigreturn") || !strcmp(name, "sigreturn"))
		traits |= TRAIT_NO_RESULT;
	/* Between the windows of --light, a sample would find close's descriptor already gone. */
	if (syscall_takes_descriptor(name) && !(request->light && !strcmp(name, "close")))
		traits |= TRAIT_DESCRIPTOR;
	if (!request_shows(request, name))
		traits |= TRAIT_HIDDEN;
	return traits;
}

void describe_calls(struct trace_bpf *skeleton, const struct trace_request *request)
{
	for (int compat = 0; compat < 2; compat++) {
		for (int nr = 0; nr < TRAIT_CALLS; nr++) {
			char name[SYSCALL_NAME_SIZE];

			syscall_name(compat ? ABI_IA32 : ABI_X64, nr, name);
			skeleton->rodata->traits[compat][nr] = traits_of(name, request);
		}
	}
}

void decode_call(uint64_t call, enum abi *abi, int *nr)
{
	*nr = call == CALL_OTHER ? -1 : (int)(uint32_t)call;
	*abi = call & CALL_COMPAT ? ABI_IA32 : ABI_X64;
	if (*abi == ABI_X64 && *nr >= __X32_SYSCALL_BIT) {
		*abi = ABI_X32;
		*nr -= __X32_SYSCALL_BIT;
	}
}
