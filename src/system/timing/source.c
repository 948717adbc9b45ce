#include "system/timing/source.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system/host/facts.h"

static int open_device(struct source *source, const char *path)
{
	source->fd = open(path, O_RDONLY | O_CLOEXEC);
	return source->fd < 0 ? -errno : 0;
}

static int open_null(struct source *source)
{
	source->bytes = 0;
	return open_device(source, "/dev/null");
}

static int open_zero(struct source *source)
{
	return open_device(source, "/dev/zero");
}

static int all_of(size_t size, long result)
{
	if (result < 0)
		return (int)result;
	return (size_t)result == size ? 0 : -EIO;
}

static int fill(const struct source *source, int fd)
{
	ssize_t written = write(fd, source->buffer, source->size);

	return all_of(source->size, written < 0 ? -errno : written);
}

static int rewind_file(const struct source *source)
{
	return lseek(source->fd, 0, SEEK_SET) < 0 ? -errno : 0;
}

static int adopt_empty_file(struct source *source, int fd)
{
	source->rewinds = true;
	source->fd = fd;
	return fd < 0 ? -errno : fill(source, fd) ?: rewind_file(source);
}

/* A memfd is a file on the kernel's own tmpfs, so it needs no mount and has no name to remove. */
static int open_tmpfs(struct source *source)
{
	return adopt_empty_file(source, memfd_create("syscall-split", MFD_CLOEXEC));
}

static int open_disk(struct source *source)
{
	AUTO_FREE char *path = xasprintf("%s/syscall-split-XXXXXX", host_scratch_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return adopt_empty_file(source, fd);
}

static int open_socket(struct source *source)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	source->fd = ends[0];
	source->refill_fd = ends[1];
	return 0;
}

static int open_pty(struct source *source)
{
	struct termios raw = { 0 };

	cfmakeraw(&raw);
	return openpty(&source->refill_fd, &source->fd, NULL, &raw, NULL) ? -errno : 0;
}

/* A first read shows how many bytes each will give. */
static int open_path(struct source *source)
{
	struct stat file;

	source->fd = open(source->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (source->fd < 0 || fstat(source->fd, &file))
		return -errno;
	source->rewinds = S_ISREG(file.st_mode) || S_ISBLK(file.st_mode);

	ssize_t bytes = read(source->fd, source->buffer, source->size);

	source->bytes = (size_t)bytes;
	return bytes < 0 ? -errno : source_finish(source, bytes);
}

static int open_procfs(struct source *source)
{
	source->path = "/proc/version";
	return open_path(source);
}

static int open_pipe(struct source *source)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	source->fd = ends[0];
	source->refill_fd = ends[1];

	/* A refill that did not fit would wait for ever for its own reader. */
	if ((size_t)fcntl(source->fd, F_GETPIPE_SZ) >= source->size)
		return 0;
	return fcntl(source->fd, F_SETPIPE_SZ, source->size) < 0 ? -errno : 0;
}

static const struct {
	const char *name;
	int (*open)(struct source *source);
} kinds[SOURCE_KIND_COUNT] = {
	[SOURCE_NULL] = { "null", open_null },	  [SOURCE_ZERO] = { "zero", open_zero },
	[SOURCE_TMPFS] = { "tmpfs", open_tmpfs }, [SOURCE_PIPE] = { "pipe", open_pipe },
	[SOURCE_PTY] = { "pty", open_pty },	  [SOURCE_SOCKET] = { "socket", open_socket },
	[SOURCE_DISK] = { "disk", open_disk },	  [SOURCE_PROCFS] = { "procfs", open_procfs },
	[SOURCE_PATH] = { "given", open_path },
};

const char *source_name(enum source_kind kind)
{
	return kinds[kind].name;
}

static int map_buffer(struct source *source)
{
	/* Whole pages, all present: a copy's cost depends on alignment, and on faults. */
	void *pages = mmap(NULL, source->size + 1, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (pages == MAP_FAILED)
		return -errno;
	source->buffer = pages;
	return 0;
}

static int open_kind(struct source *source, enum source_kind kind, const char *path, size_t size)
{
	*source = (struct source){ kind,	 path,	       .fd = -1, .refill_fd = -1,
				   .size = size, .bytes = size };
	return map_buffer(source) ?: kinds[kind].open(source);
}

int source_open(struct source *source, enum source_kind kind, size_t size, struct error *err)
{
	int code = open_kind(source, kind, NULL, size);

	return code ? fail_errno(err, code, "cannot open a %s file to read", kinds[kind].name) : 0;
}

int source_open_path(struct source *source, const char *path, size_t size, struct error *err)
{
	int code = open_kind(source, SOURCE_PATH, path, size);

	return code ? fail_errno(err, code, "cannot read %s", path) : 0;
}

struct raw_call source_call(const struct source *source)
{
	return (struct raw_call){ SYS_read,
				  { source->fd, (long)source->buffer, (long)source->size } };
}

int source_prepare(const struct source *source)
{
	return source->refill_fd >= 0 && source->size ? fill(source, source->refill_fd) : 0;
}

int source_finish(const struct source *source, long call_result)
{
	return all_of(source->bytes, call_result) ?: source->rewinds ? rewind_file(source) : 0;
}

void source_close(struct source *source)
{
	release_fd(&source->fd);
	release_fd(&source->refill_fd);
	if (source->buffer)
		munmap(source->buffer, source->size + 1);
	source->buffer = NULL;
}
