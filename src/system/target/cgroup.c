#include "system/target/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/host/facts.h"

char *cgroup_find_root(FILE *mounts)
{
	char *found = NULL;
	struct stat folder;

	for (const struct mntent *mount; (mount = getmntent(mounts));) {
		if (strcmp(mount->mnt_type, "cgroup2"))
			continue;
		if (!stat(mount->mnt_dir, &folder) && folder.st_ino == CGROUP_ROOT_ID) {
			free(found);
			return xstrdup(mount->mnt_dir);
		}
		found = found ?: xstrdup(mount->mnt_dir);
	}
	return found;
}

char *cgroup_root(void)
{
	AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");

	return mounts ? cgroup_find_root(mounts) : NULL;
}

static long filesystem_of(const char *path)
{
	struct statfs filesystem;

	return statfs(path, &filesystem) ? 0 : filesystem.f_type;
}

int cgroup_open(const char *path, uint64_t *id, struct error *err)
{
	long filesystem = filesystem_of(path);
	AUTO_FREE char *root = cgroup_root();
	struct stat folder;

	if (filesystem == CGROUP_SUPER_MAGIC)
		return fail(err, -EINVAL, "%s is a cgroup of v1; name one of v2", path);
	if (!root)
		return fail(err, -ENOENT, "cgroup v2 is not mounted: mount -t cgroup2 none FOLDER");

	AUTO_FREE char *full =
		filesystem == CGROUP2_SUPER_MAGIC ? xstrdup(path) : xasprintf("%s/%s", root, path);
	int fd = open(full, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno != ENOENT && errno != ENOTDIR)
		return fail_errno(err, -errno, "cannot open cgroup %s", path);
	if (fd < 0 || filesystem_of(full) != CGROUP2_SUPER_MAGIC || fstat(fd, &folder)) {
		release_fd(&fd);
		return fail(err, -ENOENT, "no such cgroup: %s (the hierarchy is at %s)", path,
			    root);
	}
	*id = folder.st_ino;
	return fd;
}

bool cgroup_removed(int fd)
{
	return faccessat(fd, "cgroup.procs", F_OK, 0) && errno == ENOENT;
}

bool cgroup_is_populated(const char *root, const char *path)
{
	AUTO_FREE char *name = xasprintf("%s%s/cgroup.events", root, path);
	AUTO_FREE char *line = host_read_line(name);

	return line && !strcmp(line, "populated 1");
}
