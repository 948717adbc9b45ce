#include "system/target/live_thread.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/target/proc_stat.h"

static bool is_zombie(pid_t id)
{
	struct proc_stat task;

	return proc_stat_read(id, true, &task) || task.zombie;
}

/* A thread gives up its memory before its root (do_exit), and `exe` goes with the memory. */
static bool has_memory(pid_t id)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/exe", id);
	char first;

	return readlink(path, &first, 1) > 0 || (errno == EACCES && !is_zombie(id));
}

pid_t live_thread_of(pid_t pid)
{
	if (has_memory(pid))
		return pid;

	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	DIR *threads = opendir(path);
	pid_t live = 0;

	if (!threads)
		return 0;
	for (struct dirent *entry; !live && (entry = readdir(threads));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		live = id && has_memory(id) ? id : 0;
	}
	closedir(threads);
	return live;
}

int thread_open_memory(pid_t id)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", id);

	return open(path, O_RDONLY | O_CLOEXEC);
}
