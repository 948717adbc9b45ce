#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define BUFFER_BYTES (1 << 20)

struct output {
	char *name;
	char *path;    /* of the file that is replaced, which is not a link; otherwise NULL */
	int fd;	       /* -1 for a file that is replaced */
	int spare_fd;  /* given up for each write, in case the work has taken all the others */
	bool rewrite;  /* `fd` is a regular file, which each write fills anew */
	bool appended; /* output_append() has written to it */
};

static struct output *output_new(const char *name, int fd, bool rewrite)
{
	struct output *output = xcalloc(1, sizeof(*output));

	*output = (struct output){
		.name = xstrdup(name), .fd = fd, .spare_fd = -1, .rewrite = rewrite
	};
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

static void take_spare(struct output *output)
{
	output->spare_fd = open("/", O_PATH | O_CLOEXEC);
}

static int open_replaced(struct output **output, const char *name, const char *path,
			 struct error *err)
{
	AUTO_FREE char *temporary = NULL;

	if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) && errno != ENOENT)
		return fail_errno(err, -errno, "cannot write %s", name);

	int fd = create_beside(path, &temporary);

	if (fd == -ENOENT)
		return fail(err, fd, "cannot write %s: its folder does not exist", name);
	if (fd < 0)
		return fail_errno(err, fd, "cannot create a file in the folder of %s", name);
	close(fd);
	unlink(temporary);
	*output = output_new(name, -1, false);
	(*output)->path = xstrdup(path);
	take_spare(*output);
	return 0;
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat other;

	return fstat(fd, &other) == 0 && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

/* The descriptor under which we were given this file, as for /dev/fd/3, or -1. */
static int given_descriptor(const struct stat *file)
{
	glob_t fds;
	int found = -1;

	if (glob("/proc/self/fd/*", 0, NULL, &fds))
		return -1;
	for (size_t i = 0; i < fds.gl_pathc && found < 0; i++) {
		int fd = (int)strtol(basename(fds.gl_pathv[i]), NULL, 10);

		if (is_open_as(file, fd))
			found = fd;
	}
	globfree(&fds);
	return found;
}

/*
 * realpath() would follow a link that fs.protected_symlinks forbids, so its answer counts only if
 * it is the file `fd`, to which the kernel has followed the link. Returns whether that can be
 * replaced.
 */
static bool open_behind_link(struct output **output, const char *link, int fd, bool created)
{
	AUTO_FREE char *path = realpath(link, NULL);
	struct stat file;
	struct error unused;

	if (!path || lstat(path, &file) || !is_open_as(&file, fd) ||
	    open_replaced(output, link, path, &unused))
		return false;
	if (created && !file.st_size)
		unlink(path);
	return true;
}

static int open_through(struct output **output, const char *path, struct error *err)
{
	struct stat file;
	bool exists = stat(path, &file) == 0;

	/* Opening /dev/stdout anew would write over what a redirection has already collected. */
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (exists && !S_ISCHR(file.st_mode) && is_open_as(&file, fd))
			return output_open_fd(output, fd, path, err);

	int given = exists && S_ISREG(file.st_mode) ? given_descriptor(&file) : -1;

	if (given >= 0 && fcntl(given, F_GETFL) & O_APPEND)
		return output_open_fd(output, given, path, err);

	int fd = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail_errno(err, -errno, "cannot write %s", path);

	bool regular = fstat(fd, &file) == 0 && S_ISREG(file.st_mode);

	/* Whoever gave us a descriptor would not see a file that took its name. */
	if (regular && given < 0 && open_behind_link(output, path, fd, !exists))
		close(fd);
	else
		*output = output_new(path, fd, regular);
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
	return open_replaced(output, path, path, err);
}

int output_open_fd(struct output **output, int fd, const char *name, struct error *err)
{
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return fail(err, -EBADF, "cannot write %s: it is not open for writing", name);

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

unsigned int output_width(const struct output *output)
{
	struct winsize size;

	return ioctl(output->fd, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

bool output_replaces_file(const struct output *output)
{
	return output->fd < 0;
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

static int inherit_access(int fd, const char *path)
{
	struct stat old;

	if (lstat(path, &old) || !S_ISREG(old.st_mode))
		return 0;
	/* Under sudo the file must keep its owner. Only root may set one, so a refusal is fine. */
	if (fchown(fd, old.st_uid, old.st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	return fchmod(fd, old.st_mode & ACCESSPERMS) ? -errno : 0;
}

/* Takes the space before it overwrites anything, so that a full disk leaves the old text. */
static int rewrite(int fd, const char *data, size_t size)
{
	off_t old_size = lseek(fd, 0, SEEK_END);

	if (size && fallocate(fd, 0, 0, (off_t)size) && errno != EOPNOTSUPP) {
		int code = -errno;

		(void)!ftruncate(fd, old_size);
		return code;
	}
	if (lseek(fd, 0, SEEK_SET))
		return -errno;
	return write_all(fd, data, size) ?: ftruncate(fd, (off_t)size) ? -errno : 0;
}

struct sink {
	int fd;
	int code;
};

static ssize_t write_to_sink(void *cookie, const char *data, size_t size)
{
	struct sink *sink = cookie;

	sink->code = sink->code ?: write_all(sink->fd, data, size);
	return (ssize_t)size;
}

/* An ordinary report fits into the buffer, and so is one write. */
static int print_to(int fd, struct printer printer)
{
	AUTO_FREE char *buffer = xcalloc(1, BUFFER_BYTES);
	struct sink sink = { fd };
	FILE *out = fopencookie(&sink, "w", (cookie_io_functions_t){ .write = write_to_sink });

	if (!out)
		return -ENOMEM;
	setvbuf(out, buffer, _IOFBF, BUFFER_BYTES);
	printer.print(out, printer.context);
	fclose(out);
	return sink.code;
}

static int print_over(int fd, struct printer printer)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	printer.print(out, printer.context);
	return fclose(out) ? -ENOMEM : rewrite(fd, text, size);
}

static int replace(const char *path, struct printer printer)
{
	AUTO_FREE char *temporary = NULL;
	AUTO_CLOSE int fd = create_beside(path, &temporary);

	if (fd < 0)
		return fd;

	int code = inherit_access(fd, path) ?: print_to(fd, printer);

	/* Some file systems admit to being full only when the data is flushed. */
	if (!code && (fsync(fd) || rename(temporary, path)))
		code = -errno;
	if (code)
		unlink(temporary);
	return code;
}

static int write_file(const struct output *output, struct printer printer)
{
	int code = replace(output->path, printer);

	/*
	 * Nothing can take the name of a mount point, or of another user's file in a sticky folder.
	 */
	if (code != -EBUSY && code != -EPERM)
		return code;

	/* With O_CREAT, fs.protected_regular applies. */
	AUTO_CLOSE int fd =
		open(output->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);

	return fd < 0 ? code : print_over(fd, printer);
}

int output_print(struct output *output, struct printer printer, struct error *err)
{
	int code;

	if (output->fd < 0) {
		release_fd(&output->spare_fd);
		code = write_file(output, printer);
		take_spare(output);
	} else {
		code = (output->rewrite ? print_over : print_to)(output->fd, printer);
	}
	return code ? fail_errno(err, code, "cannot write %s", output->name) : 0;
}

static void print_bytes(FILE *out, const void *bytes)
{
	const struct iovec *all = bytes;

	fwrite(all->iov_base, 1, all->iov_len, out);
}

int output_write(struct output *output, const char *data, size_t size, struct error *err)
{
	return output_print(output,
			    (struct printer){ print_bytes, &(struct iovec){ (void *)data, size } },
			    err);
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
	release_fd(&output->spare_fd);
	if (output->fd < 0)
		output->fd = open(output->path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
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
	release_fd(&output->spare_fd);
	free(output->name);
	free(output->path);
	free(output);
}
