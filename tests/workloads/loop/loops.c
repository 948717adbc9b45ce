#include "loops.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	CALLS_IN_MIX = 10,
	PAGE = 4096,
	NO_SUCH_CALL = 999
};

static long must(const struct job *job, long result)
{
	if (result < 0 && errno != ENOSYS)
		err(1, "a call in the loop on %s", job->path);
	return result;
}

static void repeat(const struct job *job)
{
	for (int i = 0; i < CALLS_PER_BATCH; i++)
		must(job, syscall(job->call, job->fd, job->buffer, job->size, job->offset));
}

/* A folder stands for a new file in it, which no other thread has. */
static int open_to_overwrite(const struct job *job)
{
	int fd = open(job->path, O_WRONLY);

	if (fd < 0 && errno == EISDIR)
		fd = open(job->path, O_WRONLY | O_TMPFILE, 0600);
	return (int)must(job, fd);
}

static void change_mode(const struct job *job)
{
	for (int i = 0; i < CALLS_PER_BATCH; i++)
		must(job, syscall(SYS_fchmod, job->fd, 0600L));
}

#ifdef SYS_access
#define ACCESS_CALL SYS_access
#else
#define ACCESS_CALL SYS_faccessat
#endif

static void look_up(const struct job *job)
{
	for (int i = 0; i < CALLS_PER_BATCH; i++)
		must(job, access(job->path, F_OK));
}

/* A UDP socket on loopback that is connected to itself. */
static int open_own_peer(const struct job *job)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int fd = (int)must(job, socket(AF_INET, SOCK_DGRAM, 0));

	must(job, bind(fd, (struct sockaddr *)&address, size));
	must(job, getsockname(fd, (struct sockaddr *)&address, &size));
	must(job, connect(fd, (struct sockaddr *)&address, size));
	return fd;
}

static void send_to_self(const struct job *job)
{
	for (int i = 0; i < CALLS_PER_BATCH; i += 2) {
		must(job, syscall(SYS_sendto, job->fd, job->buffer, job->size, 0L, NULL, 0L));
		must(job, syscall(SYS_recvfrom, job->fd, job->buffer, job->size, 0L, NULL, NULL));
	}
}

/* tools/benchmarks/loop.py lists these calls too. */
static void mix(const struct job *job)
{
	for (int i = 0; i < CALLS_PER_BATCH; i += CALLS_IN_MIX) {
		int fd = (int)must(job, syscall(SYS_openat, AT_FDCWD, job->path, O_RDONLY));
		struct pollfd ready = { .fd = fd, .events = POLLIN };

		must(job, syscall(SYS_fstat, fd, job->buffer));
		must(job, syscall(SYS_fcntl, fd, F_GETFL));
		must(job, poll(&ready, 1, 0));
		must(job, syscall(SYS_pread64, fd, job->buffer, job->size, 0L));
		must(job, syscall(SYS_lseek, fd, 0L, SEEK_END));
		must(job, syscall(SYS_close, fd));
		must(job, syscall(SYS_read, job->zero_fd, job->buffer, 1L));
		must(job, syscall(SYS_write, job->null_fd, job->buffer, 1L));
		must(job, syscall(SYS_getpid));
	}
}

/* Page faults stand for its calls. */
static void fault(const struct job *job)
{
	static volatile char pages[CALLS_PER_BATCH][PAGE] __attribute__((aligned(PAGE)));

	for (int i = 0; i < CALLS_PER_BATCH; i++)
		pages[i][0] = 1;
	must(job, madvise((void *)pages, sizeof(pages), MADV_DONTNEED));
}

static void ping(const struct job *job)
{
	for (int i = 0; i < CALLS_PER_BATCH; i += 2) {
		must(job, syscall(SYS_write, job->out_fd, job->buffer, 1L));
		must(job, syscall(SYS_read, job->in_fd, job->buffer, 1L));
	}
}

bool loop_echo(const struct job *job)
{
	if (!must(job, syscall(SYS_read, job->in_fd, job->buffer, 1L)))
		return false;
	must(job, syscall(SYS_write, job->out_fd, job->buffer, 1L));
	return true;
}

static const struct loop loops[] = {
	{ "read", repeat, SYS_read, PARTNER_NONE },
	{ "pread64", repeat, SYS_pread64, PARTNER_NONE },
	{ "write", repeat, SYS_write, PARTNER_NONE },
	{ "unknown", repeat, NO_SUCH_CALL, PARTNER_NONE },
	{ "two-readers", repeat, SYS_read, PARTNER_BESIDE },
	{ "fchmod", change_mode, SYS_fchmod, PARTNER_NONE, open_to_overwrite },
	{ "two-writers", repeat, SYS_pwrite64, PARTNER_BESIDE, open_to_overwrite },
	{ "access", look_up, ACCESS_CALL, PARTNER_NONE },
	{ "udp", send_to_self, SYS_sendto, PARTNER_NONE, open_own_peer },
	{ "mix", mix, SEVERAL_CALLS, PARTNER_NONE },
	{ "fault", fault, SEVERAL_CALLS, PARTNER_NONE },
	{ "ping-pong", ping, SEVERAL_CALLS, PARTNER_ECHOES },
};

const struct loop *loop_named(const char *name)
{
	for (size_t i = 0; i < sizeof(loops) / sizeof(loops[0]); i++) {
		if (strcmp(loops[i].name, name) == 0)
			return &loops[i];
	}
	errx(1, "no loop for %s", name);
}
