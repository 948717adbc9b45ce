#include "system/target/proc_stat.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "system/host/facts.h"

#define PF_KTHREAD 0x00200000 /* include/linux/sched.h */

bool proc_stat_parse(const char *text, struct proc_stat *stat)
{
	/* The task's name stands in brackets, and may hold any character, a newline too. */
	const char *fields = strrchr(text, ')');
	unsigned int flags;
	char state;

	stat->threads = 1;
	if (!fields ||
	    sscanf(fields,
		   ") %c %d %*d %*d %*d %*d %u %*u %*u %*u %*u %llu %llu %llu %llu %*d %*d %d",
		   &state, &stat->parent, &flags, &stat->user_ticks, &stat->system_ticks,
		   &stat->children_user_ticks, &stat->children_system_ticks, &stat->threads) < 7)
		return false;
	stat->zombie = state == 'Z';
	stat->kernel_thread = flags & PF_KTHREAD;
	return true;
}

int proc_stat_read(pid_t id, bool thread, struct proc_stat *stat)
{
	AUTO_FREE char *path = thread ? xasprintf("/proc/%d/task/%d/stat", id, id)
				      : xasprintf("/proc/%d/stat", id);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char text[512] = "";

	if (!file)
		return errno == ENOENT ? -ESRCH : -errno;
	return fread(text, 1, sizeof(text) - 1, file) && proc_stat_parse(text, stat) ? 0 : -ESRCH;
}

/* NSpid has an id for each namespace from that of /proc down to the task's own. */
bool proc_is_foreign(void)
{
	AUTO_FCLOSE FILE *status = fopen("/proc/self/status", "re");
	AUTO_FREE char *ids = status ? host_find_field(status, "NSpid") : NULL;

	return status ? ids && strchr(ids, '\t') : errno == ENOENT;
}

pid_t proc_status_find_id(FILE *status, const char *key)
{
	AUTO_FREE char *ids = host_find_field(status, key);
	long id = ids ? host_parse_number(strrchr(ids, '\t') ?: ids, 0) : 0;

	return id > 0 && id <= INT_MAX ? (pid_t)id : 0;
}

pid_t proc_status_read_id(pid_t id, const char *key)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", id);
	AUTO_FCLOSE FILE *status = fopen(path, "re");

	return status ? proc_status_find_id(status, key) : 0;
}
