/* A target's processes as /proc shows them now, and the CPU time that they have been charged. */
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

/* Finds the thread or the processes that `target` names, with descendants unless it says not. */
void tree_find(struct tree *tree, const struct target_spec *target);
void tree_free(struct tree *tree);

/* The times of processes include those of the children that they have waited for. */
struct cpu_times tree_times(const struct tree *tree);
