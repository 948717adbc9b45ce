#include "system/target/proc_stat.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"

#define PF_KTHREAD 0x00200000 /* include/linux/sched.h */

int proc_stat_read(pid_t id, bool thread, struct proc_stat *stat)
{
	AUTO_FREE char *path = thread ? xasprintf("/proc/%d/task/%d/stat", id, id)
				      : xasprintf("/proc/%d/stat", id);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char text[512] = "";
	unsigned int flags;
	char state;

	/* The task's name stands in brackets, and may hold any character, a newline too. */
	const char *fields =
		file && fread(text, 1, sizeof(text) - 1, file) ? strrchr(text, ')') : NULL;

	if (!file && errno != ENOENT)
		return -errno;
	if (!fields ||
	    sscanf(fields, ") %c %d %*d %*d %*d %*d %u %*u %*u %*u %*u %llu %llu %llu %llu", &state,
		   &stat->parent, &flags, &stat->user_ticks, &stat->system_ticks,
		   &stat->children_user_ticks, &stat->children_system_ticks) != 7)
		return -ESRCH;
	stat->zombie = state == 'Z';
	stat->kernel_thread = flags & PF_KTHREAD;
	return 0;
}
