#include "system/timing/readable.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system/host/facts.h"

static int all_of(size_t size, long result)
{
	if (result < 0)
		return (int)result;
	return (size_t)result == size ? 0 : -EIO;
}

static int fill(const struct readable *readable, int fd)
{
	ssize_t written = write(fd, readable->buffer, readable->size);

	return all_of(readable->size, written < 0 ? -errno : written);
}

static int rewind_file(const struct readable *readable)
{
	return lseek(readable->fd, 0, SEEK_SET) < 0 ? -errno : 0;
}

static int adopt_empty_file(struct readable *readable, int fd)
{
	readable->rewinds = true;
	readable->fd = fd;
	return fd < 0 ? -errno : fill(readable, fd) ?: rewind_file(readable);
}

/* A memfd is a file on the kernel's own tmpfs, so it needs no mount and has no name to remove. */
static int open_tmpfs(struct readable *readable)
{
	return adopt_empty_file(readable, memfd_create("syscall-split", MFD_CLOEXEC));
}

static int open_disk(struct readable *readable)
{
	AUTO_FREE char *path = xasprintf("%s/syscall-split-XXXXXX", host_scratch_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return adopt_empty_file(readable, fd);
}

static int open_socket(struct readable *readable)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	readable->fd = ends[0];
	readable->refill_fd = ends[1];
	return 0;
}

static int open_pty(struct readable *readable)
{
	struct termios raw = { 0 };

	cfmakeraw(&raw);
	return openpty(&readable->refill_fd, &readable->fd, NULL, &raw, NULL) ? -errno : 0;
}

/* A first read shows how many bytes each will give. */
static int open_path(struct readable *readable)
{
	struct stat file;

	readable->fd = open(readable->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (readable->fd < 0 || fstat(readable->fd, &file))
		return -errno;
	readable->rewinds = S_ISREG(file.st_mode) || S_ISBLK(file.st_mode);

	ssize_t bytes = read(readable->fd, readable->buffer, readable->size);

	readable->bytes = (size_t)bytes;
	return bytes < 0 ? -errno : readable_finish(readable, bytes);
}

static int open_pipe(struct readable *readable)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	readable->fd = ends[0];
	readable->refill_fd = ends[1];

	/* A refill that did not fit would wait for ever for its own reader. */
	if ((size_t)fcntl(readable->fd, F_GETPIPE_SZ) >= readable->size)
		return 0;
	return fcntl(readable->fd, F_SETPIPE_SZ, readable->size) < 0 ? -errno : 0;
}

static int open_device(struct readable *readable)
{
	readable->fd = open(readable->path, O_RDONLY | O_CLOEXEC);
	return readable->fd < 0 ? -errno : 0;
}

static const struct {
	const char *name;
	int (*open)(struct readable *readable);
	const char *path;
} kinds[READABLE_KIND_COUNT] = {
	[READABLE_NULL] = { "null", open_device, "/dev/null" },
	[READABLE_ZERO] = { "zero", open_device, "/dev/zero" },
	[READABLE_TMPFS] = { "tmpfs", open_tmpfs },
	[READABLE_PIPE] = { "pipe", open_pipe },
	[READABLE_PTY] = { "pty", open_pty },
	[READABLE_SOCKET] = { "socket", open_socket },
	[READABLE_DISK] = { "disk", open_disk },
	[READABLE_PROCFS] = { "procfs", open_path, "/proc/version" },
	[READABLE_PATH] = { "given", open_path },
};

const char *readable_name(enum readable_kind kind)
{
	return kinds[kind].name;
}

static int open_kind(struct readable *readable, enum readable_kind kind, const char *path,
		     size_t size)
{
	*readable = (struct readable){
		.kind = kind,
		.path = path,
		.fd = -1,
		.refill_fd = -1,
		.size = size,
		.bytes = kind == READABLE_NULL ? 0 : size,
	};

	/* A copy's cost depends on alignment and faults, so use whole pages that are present. */
	void *pages = mmap(NULL, size + 1, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (pages == MAP_FAILED)
		return -errno;
	readable->buffer = pages;
	return kinds[kind].open(readable);
}

int readable_open(struct readable *readable, enum readable_kind kind, size_t size,
		  struct error *err)
{
	int code = open_kind(readable, kind, kinds[kind].path, size);

	return code ? fail_errno(err, code, "cannot open a %s file to read", kinds[kind].name) : 0;
}

int readable_open_path(struct readable *readable, const char *path, size_t size, struct error *err)
{
	int code = open_kind(readable, READABLE_PATH, path, size);

	return code ? fail_errno(err, code, "cannot read %s", path) : 0;
}

struct raw_call readable_call(const struct readable *readable)
{
	return (struct raw_call){ SYS_read,
				  { readable->fd, (long)readable->buffer, (long)readable->size } };
}

int readable_prepare(const struct readable *readable)
{
	return readable->refill_fd >= 0 && readable->size ? fill(readable, readable->refill_fd) : 0;
}

int readable_finish(const struct readable *readable, long call_result)
{
	return all_of(readable->bytes, call_result)
		       ?: readable->rewinds ? rewind_file(readable)
					    : 0;
}

void readable_close(struct readable *readable)
{
	release_fd(&readable->fd);
	release_fd(&readable->refill_fd);
	if (readable->buffer)
		munmap(readable->buffer, readable->size + 1);
	readable->buffer = NULL;
}
