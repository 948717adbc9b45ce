/* Finding out, by trying, which programs this kernel preempts. bpf/core/variants.h says why. */
#pragma once

#include <bpf/libbpf.h>

enum preemption {
	PREEMPTS_NONE,
	PREEMPTS_OTHERS, /* but not those on the syscall tracepoints, as in Linux 7.0 and 7.1 */
	PREEMPTS_ALL,
};

/* A kernel that refuses the trial's program is too old to preempt any. */
enum preemption preemption_try(const struct bpf_object_open_opts *options);
