#include "system/symbols/root.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/target/live_thread.h"

#define MAX_TRIES 8

int root_of(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/root", live_thread_of(pid));

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int root_of_tool(void)
{
	return open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* The kernel's own files look regular, but reading one can block, or act on a device. */
static bool is_stored(int handle)
{
	struct statfs system;

	return !fstatfs(handle, &system) && system.f_type != PROC_SUPER_MAGIC &&
	       system.f_type != SYSFS_MAGIC && system.f_type != DEBUGFS_MAGIC &&
	       system.f_type != TRACEFS_MAGIC;
}

/* `handle` is an O_PATH descriptor, so what is checked is what is opened. */
static int open_for_reading(int handle, off_t max_bytes)
{
	struct stat file;

	if (handle < 0)
		return -1;
	errno = 0;
	if (fstat(handle, &file) || !S_ISREG(file.st_mode) || !file.st_size ||
	    file.st_size > max_bytes || !is_stored(handle))
		return -1;

	AUTO_FREE char *same = xasprintf("/proc/self/fd/%d", handle);

	/* Without O_NONBLOCK, the holder of a lease could keep us waiting (__break_lease). */
	return open(same, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int root_open(int root, const char *path, enum links links, off_t max_bytes)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | (links == LINKS_NOT_LAST ? O_NOFOLLOW : 0),
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS |
			   (links == LINKS_NONE ? RESOLVE_NO_SYMLINKS : 0),
	};
	AUTO_CLOSE int handle = -1;

	/*
	 * A rename or a mount anywhere on the machine makes a ".." fail with EAGAIN (handle_dots).
	 */
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
		if (handle >= 0 || errno != EAGAIN)
			break;
	}
	return open_for_reading(handle, max_bytes);
}

int root_open_mapped(pid_t pid, unsigned long start, unsigned long end, off_t max_bytes)
{
	AUTO_FREE char *path =
		xasprintf("/proc/%d/map_files/%lx-%lx", live_thread_of(pid), start, end);
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);

	return open_for_reading(handle, max_bytes);
}
