/* What the user asked to have traced. It points into the command line and owns only its arrays. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/memory.h"

enum target_kind {
	TARGET_NONE,
	TARGET_PROCESSES,
	TARGET_THREAD,
	TARGET_COMMAND
};

struct target_spec {
	enum target_kind kind;
	VEC(pid_t) ids;	      /* the processes, or the one thread, in our pid namespace */
	char *const *command; /* ends with NULL */
	bool no_children;
};

struct trace_request {
	struct target_spec target;
	VEC(char *) only_calls; /* names that syscall_number() knows; empty for every call */
	bool verbose;		/* let libbpf's log through */
};
