#include "system/loader/internal.h"

static uint8_t traits_of(const char *name, const struct trace_request *request)
{
	unsigned int flags = call_facts(name)->flags;
	bool has_file = flags & TAKES_FD && !(request->light && flags & CLOSES_FD);

	return (flags & EXECUTES ? TRAIT_EXEC : 0) | (flags & NO_RESULT ? TRAIT_NO_RESULT : 0) |
	       (has_file ? TRAIT_DESCRIPTOR : 0) |
	       (request_shows(request, name) ? 0 : TRAIT_HIDDEN);
}

void describe_calls(struct trace_bpf *skeleton, const struct trace_request *request)
{
	for (int compat = 0; compat < 2; compat++) {
		for (int nr = 0; nr < TRAIT_CALLS; nr++) {
			char name[SYSCALL_NAME_SIZE];

			name_call(nr | (compat ? CALL_COMPAT : 0), name);
			skeleton->rodata->traits[compat][nr] = traits_of(name, request);
		}
	}
}

int name_call(uint64_t call, char name[SYSCALL_NAME_SIZE])
{
	int nr = (int)(uint32_t)call;
	int abi = abi_named(arch_abi_name(call & CALL_COMPAT, nr));

	if (call == CALL_OTHER)
		snprintf(name, SYSCALL_NAME_SIZE, OTHER_LABEL);
	else
		syscall_name(abi, nr - abis[abi].first_number, name);
	return abi;
}
