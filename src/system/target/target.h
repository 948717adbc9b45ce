/* The processes that the user named: checked, and watched until they are gone. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "model/request.h"
#include "system/target/command.h"
#include "system/target/named.h"

struct target {
	VEC(pid_t) ids; /* of processes; for TARGET_THREAD, of the thread */
	VEC(int) pidfds;
	size_t running; /* how many of `pidfds` have not exited */
	int exits_fd;	/* readable when one has: call target_gone() */
	pid_t thread;	/* an id given as a process that was a thread's, or 0 */
	pid_t owner;	/* that thread's process */
	int cgroup_fd;	/* its folder, or -1 */
	uint64_t cgroup_id;
	struct hierarchy hierarchy;
	struct named_target named;
	struct launched command;
};

/* Checks the ids, or forks the command. Call target_close() whether it fails or not. */
int target_open(struct target *target, const struct target_spec *spec, struct error *err);

/* Whether every named process has exited, or the cgroup has been removed. A name stays. */
bool target_gone(struct target *target);

void target_close(struct target *target);
