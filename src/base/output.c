#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define PUBLIC_MODE 0644

struct output {
	char *name;
	int fd;	       /* -1 for a file that is replaced */
	bool rewrite;  /* `fd` is a regular file, to be emptied before each write */
	bool appended; /* output_append() has written to it */
	bool is_public;
};

static struct output *output_new(const char *name, int fd, bool rewrite)
{
	struct output *output = xcalloc(1, sizeof(*output));

	*output = (struct output){ .name = xstrdup(name), .fd = fd, .rewrite = rewrite };
	return output;
}

/*
 * Creates a file in the folder of `path`, as rename() needs, and returns its descriptor or a
 * negative errno. mkostemp() would ignore the umask and the folder's default ACL.
 */
static int create_beside(const char *path, char **temporary)
{
	const char *slash = strrchr(path, '/');
	int folder_length = slash ? (int)(slash - path) + 1 : 0;

	*temporary = xasprintf("%.*s.syscall-split-%d-%llu", folder_length, path, getpid(),
			       clock_ns(CLOCK_REALTIME) % NS_PER_S);

	int fd = open(*temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	return fd < 0 ? -errno : fd;
}

static int open_replaced(struct output **output, const char *path, struct error *err)
{
	AUTO_FREE char *temporary = NULL;

	if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) && errno != ENOENT)
		return fail_errno(err, -errno, "cannot write %s", path);

	AUTO_CLOSE int fd = create_beside(path, &temporary);

	if (fd == -ENOENT)
		return fail(err, fd, "cannot write %s: its folder does not exist", path);
	if (fd < 0)
		return fail_errno(err, fd, "cannot create a file in the folder of %s", path);
	unlink(temporary);
	*output = output_new(path, -1, false);
	return 0;
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat other;

	return fstat(fd, &other) == 0 && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static int open_through(struct output **output, const char *path, struct error *err)
{
	struct stat file;

	/* Opening /dev/stdout anew would write over what a redirection has already collected. */
	if (stat(path, &file) == 0 && !S_ISCHR(file.st_mode)) {
		for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
			if (is_open_as(&file, fd))
				return output_open_fd(output, fd, path, err);
		}
	}

	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail_errno(err, -errno, "cannot write %s", path);
	*output = output_new(path, fd, fstat(fd, &file) == 0 && S_ISREG(file.st_mode));
	return 0;
}

int output_open(struct output **output, const char *path, struct error *err)
{
	struct stat file;

	if (!*path)
		return fail(err, -ENOENT, "the name of the output file is empty");
	if (strcmp(path, "-") == 0)
		return output_open_fd(output, STDOUT_FILENO, "standard output", err);
	if (lstat(path, &file) == 0 && !S_ISREG(file.st_mode))
		return open_through(output, path, err);
	return open_replaced(output, path, err);
}

int output_open_fd(struct output **output, int fd, const char *name, struct error *err)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (copy < 0)
		return fail_errno(err, -errno, "cannot write %s", name);
	*output = output_new(name, copy, false);
	return 0;
}

bool output_is_terminal(const struct output *output)
{
	return output->fd >= 0 && isatty(output->fd);
}

unsigned int output_height(const struct output *output)
{
	struct winsize size;

	return ioctl(output->fd, TIOCGWINSZ, &size) ? 0 : size.ws_row;
}

bool output_replaces_file(const struct output *output)
{
	return output->fd < 0;
}

void output_make_public(struct output *output)
{
	output->is_public = true;
}

static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);

		/* A launched command shares our streams, and may have made them non-blocking. */
		if (written < 0 && errno == EAGAIN &&
		    poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1) > 0)
			continue;
		if (written < 0)
			return -errno;
		data += written;
		size -= (size_t)written;
	}
	return 0;
}

static int inherit_access(int fd, const char *path, bool is_public)
{
	struct stat old;

	if (lstat(path, &old) || !S_ISREG(old.st_mode))
		return is_public && fchmod(fd, PUBLIC_MODE) ? -errno : 0;
	/* Under sudo the file must keep its owner. Only root may set one, so a refusal is fine. */
	if (fchown(fd, old.st_uid, old.st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	return fchmod(fd, old.st_mode & ACCESSPERMS) ? -errno : 0;
}

static int replace(const char *path, bool is_public, const char *data, size_t size)
{
	AUTO_FREE char *temporary = NULL;
	AUTO_CLOSE int fd = create_beside(path, &temporary);

	if (fd < 0)
		return fd;

	int code = inherit_access(fd, path, is_public) ?: write_all(fd, data, size);

	/* Some file systems admit to being full only when the data is flushed. */
	if (!code && (fsync(fd) || rename(temporary, path)))
		code = -errno;
	if (code)
		unlink(temporary);
	return code;
}

int output_write(struct output *output, const char *data, size_t size, struct error *err)
{
	int code;

	if (output->fd < 0)
		code = replace(output->name, output->is_public, data, size);
	else if (output->rewrite && ftruncate(output->fd, 0))
		code = -errno;
	else
		code = write_all(output->fd, data, size);
	return code ? fail_errno(err, code, "cannot write %s", output->name) : 0;
}

int output_append(struct output *output, const char *data, size_t size, struct error *err)
{
	struct stat before;
	bool grows = output->appended && !fstat(output->fd, &before) && S_ISREG(before.st_mode);
	int code = output_write(output, data, size, err);

	/* On a full disk, half a report would make the whole file unreadable. */
	if (code && grows)
		(void)!ftruncate(output->fd, before.st_size);
	if (code)
		return code;
	output->appended = true;
	output->rewrite = false;
	if (output->fd < 0)
		output->fd = open(output->name, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	return output->fd < 0 ? fail_errno(err, -errno, "cannot write %s", output->name) : 0;
}

bool output_has_appended(const struct output *output)
{
	return output->appended;
}

void output_close(struct output *output)
{
	if (!output)
		return;
	release_fd(&output->fd);
	free(output->name);
	free(output);
}
