/* arm64 has one way into the kernel, `svc`, which is the row `syscall`. */
#include "bench/gates.h"

#define ONLY_X86 "only x86 has this gate"

struct cost time_int80(const struct bench *bench UNUSED)
{
	return skipped(ONLY_X86);
}

struct cost time_vsyscall32(const struct bench *bench UNUSED)
{
	return skipped(ONLY_X86);
}

struct cost time_legacy_vsyscall(const struct bench *bench UNUSED)
{
	return skipped(ONLY_X86);
}
