/* What the calls of a row were seen to do, and what guarded them: the evidence for advice. */
#pragma once

#include "bpf/terms.h"

/* The calls of a row that fit one pattern. */
struct pattern_sum {
	double calls;
	double cpu_ns;
	double bytes;
};

/* Checks that the kernel adds to calls. Their time is also in the columns. */
enum guard {
	GUARD_NONE = -1,
	GUARD_SECCOMP,
	GUARD_AUDIT,
	GUARD_MODULE, /* a security module */
	GUARD_COUNT
};

/* The names are the keys of the saved JSON. */
extern const char *const pattern_names[PATTERN_COUNT];
extern const char *const guard_names[GUARD_COUNT];

/* The name must be one of pattern_names. */
enum pattern pattern_named(const char *name);

/* Which patterns the programs look for in a native call of this name. */
enum call_use call_use(const char *syscall);

/* The guard that a kernel function is the work of, with all that it calls. NULL has none. */
enum guard guard_of_function(const char *function);
