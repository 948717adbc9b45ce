#include "model/syscall_table.h"

#include <seccomp.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

#define X32_BIT 0x40000000
#define NUMBER_LIMIT 1024 /* the highest in any table is x32's 547 */

const char *const abi_names[ABI_COUNT] = {
	[ABI_X64] = "x64",
	[ABI_IA32] = "ia32",
	[ABI_X32] = "x32",
};

static const uint32_t seccomp_arches[ABI_COUNT] = {
	[ABI_X64] = SCMP_ARCH_X86_64,
	[ABI_IA32] = SCMP_ARCH_X86,
	[ABI_X32] = SCMP_ARCH_X32,
};

char *syscall_table_name(enum abi abi, int nr)
{
	/* libseccomp has pseudo-numbers, which the kernel rejects: -101 is `socket`. */
	if (nr < 0 || nr >= NUMBER_LIMIT)
		return NULL;
	return seccomp_syscall_resolve_num_arch(seccomp_arches[abi],
						abi == ABI_X32 ? nr | X32_BIT : nr);
}

/*
 * Asked by name, libseccomp gives pseudo-numbers for ia32's socket and IPC calls, although they
 * have had real ones since Linux 4.3 and 5.1. Searching by number has no such exceptions.
 */
int syscall_table_number(enum abi abi, const char *name)
{
	for (int nr = 0; nr < NUMBER_LIMIT; nr++) {
		AUTO_FREE char *candidate = syscall_table_name(abi, nr);

		if (candidate && strcmp(candidate, name) == 0)
			return nr;
	}
	return -1;
}
