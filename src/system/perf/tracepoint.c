#include "system/perf/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

/* Where tracefs is not mounted, a mount that is attached nowhere changes nothing on the machine. */
int tracepoint_folder_open(void)
{
	int folder = open("/sys/kernel/tracing/events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0)
		return folder;

	AUTO_CLOSE int system = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (system < 0 || fsconfig(system, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;

	AUTO_CLOSE int root = fsmount(system, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	folder = root < 0 ? root : openat(root, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder < 0 ? -errno : folder;
}

/* A program runs on every CPU, whichever the event is for, and whether or not that is enabled. */
int tracepoint_open(int folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/id", name);
	AUTO_CLOSE int file = openat(folder, path, O_RDONLY | O_CLOEXEC);
	char id[16] = "";

	if (file < 0 || read(file, id, sizeof(id) - 1) < 0)
		return -errno;

	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_TRACEPOINT,
					.config = strtoull(id, NULL, 10),
					.disabled = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1,
			      PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}
