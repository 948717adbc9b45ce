/* The fields of /proc/PID/stat and /proc/PID/status that we use. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct proc_stat {
	bool zombie; /* of a process: its leader is, though other threads may run on */
	int threads; /* of its process, with a leader that is a zombie */
	bool kernel_thread;
	pid_t parent;
	unsigned long long user_ticks, system_ticks;
	unsigned long long children_user_ticks, children_system_ticks;
};

/* Whether /proc is missing, or is known to be that of another pid namespace. */
bool proc_is_foreign(void);

/* The times are the whole process's unless `thread`. Returns 0 or a negative errno. */
int proc_stat_read(pid_t id, bool thread, struct proc_stat *stat);

/* Likewise from the file's text. Returns whether it has all the fields. */
bool proc_stat_parse(const char *text, struct proc_stat *stat);

/* The last id in a line such as `Tgid` or `NSpid`, which is the innermost namespace's, or 0. */
pid_t proc_status_read_id(pid_t id, const char *key);
pid_t proc_status_find_id(FILE *status, const char *key);
