/* The fields of /proc/PID/stat that we use. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct proc_stat {
	bool zombie;
	bool kernel_thread;
	pid_t parent;
	unsigned long long user_ticks, system_ticks;
	unsigned long long children_user_ticks, children_system_ticks;
};

/* The times are the whole process's unless `thread`. Returns 0 or a negative errno. */
int proc_stat_read(pid_t id, bool thread, struct proc_stat *stat);
