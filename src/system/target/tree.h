/* A target's processes as /proc shows them now, and the CPU time that the kernel has charged them.
 */
#pragma once

#include "model/request.h"

struct tree {
	VEC(pid_t) ids;
	bool thread; /* its one id is a thread's */
};

struct cpu_times {
	double user_ns;
	double system_ns;
};

/* Finds the processes or the thread that `target` names, and their descendants if it takes those.
 */
void tree_find(struct tree *tree, const struct target_spec *target);
void tree_free(struct tree *tree);

/* With the children that they have waited for. */
struct cpu_times tree_times(const struct tree *tree);
