/*
 * usage: rings JOB COUNT [hold]. A use of io_uring whose requests and results are known; it fails
 * if any result is another. Its CPU time in nanoseconds goes to standard error. With `hold` it
 * makes its ring, writes its pid to the file `ready`, and waits for SIGUSR1.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define BLOCK 4096
#define BATCH 32
#define MESSAGE 100
#define BAD_FD 999
#define PAUSE_NS 2000000

#define REQUIRE(condition) require(condition, #condition, __LINE__)

static struct io_uring ring;
static char buffer[BLOCK] __attribute__((aligned(BLOCK))); /* 6.1 registers no page of a file */
static bool holds;

static void require(bool met, const char *condition, int line)
{
	if (met)
		return;
	fprintf(stderr, "line %d: %s (%m)\n", line, condition);
	exit(1);
}

static void gate(void)
{
	FILE *ready = holds ? fopen("ready.new", "w") : NULL;
	sigset_t set;
	int number;

	if (!ready)
		return;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fprintf(ready, "%d\n", getpid());
	REQUIRE(!fclose(ready) && !rename("ready.new", "ready") && !sigwait(&set, &number));
	holds = false;
}

/* A file on a tmpfs cannot be read without blocking, and so not inline. These devices can. */
static int open_device(const char *path)
{
	int fd = open(path, O_RDWR);

	REQUIRE(fd >= 0);
	return fd;
}

static struct io_uring_sqe *next(void)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	REQUIRE(sqe);
	memset(sqe, 0, sizeof(*sqe));
	return sqe;
}

static struct io_uring_sqe *queue_read(int fd, unsigned int bytes, unsigned int flags)
{
	struct io_uring_sqe *sqe = next();

	io_uring_prep_read(sqe, fd, buffer, bytes, 0);
	sqe->flags = (__u8)flags;
	return sqe;
}

static void submit(void)
{
	REQUIRE(io_uring_submit(&ring) >= 0);
}

/* Waits for so many completions, and checks the sum of their results. */
static void expect(int completions, long sum)
{
	struct io_uring_cqe *cqe;

	while (completions) {
		int code = io_uring_wait_cqe(&ring, &cqe);

		if (code == -EINTR)
			continue;
		REQUIRE(!code);
		sum -= cqe->res;
		completions--;
		io_uring_cqe_seen(&ring, cqe);
	}
	REQUIRE(!sum);
}

static void pause_briefly(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
}

static void read_blocks(long count, int batch, unsigned int flags, void (*between)(void))
{
	int fd = open_device("/dev/zero");

	gate();
	for (; count > 0; count -= batch) {
		for (int i = 0; i < batch; i++)
			queue_read(fd, BLOCK, flags);
		submit();
		expect(batch, (long)batch * BLOCK);
		if (between)
			between();
	}
}

static void single(long count)
{
	read_blocks(count, 1, 0, NULL);
}

static void batched(long count)
{
	read_blocks(count, BATCH, 0, NULL);
}

/* Otherwise a worker and its submitter would preempt each other in some runs and not in others. */
static void offloaded(long count)
{
	REQUIRE(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }));
	read_blocks(count, 1, IOSQE_ASYNC, NULL);
}

static void sparse(long count)
{
	read_blocks(count, 1, 0, pause_briefly);
}

static void preads(long count)
{
	int fd = open_device("/dev/zero");

	while (count--)
		REQUIRE(pread(fd, buffer, BLOCK, 0) == BLOCK);
}

/* Reads of two sizes beside requests that do nothing, so that each row has a cost of its own. */
static void unequal(long count)
{
	int small = open_device("/dev/zero"), big = open_device("/dev/urandom");

	while (count--) {
		queue_read(small, 1, 0);
		queue_read(big, BLOCK / 4, 0);
		io_uring_prep_nop(next());
		submit();
		expect(3, 1 + BLOCK / 4);
	}
}

/* A chain that works, one that breaks, one that is refused, and one that starts on a worker. */
static void links(long count)
{
	int fd = open_device("/dev/zero"), file = memfd_create("synced", 0);

	while (count--) {
		struct io_uring_sqe *sqe;

		queue_read(fd, 10, IOSQE_IO_LINK);
		io_uring_prep_nop(next());
		submit();
		expect(2, 10);

		queue_read(BAD_FD, 10, IOSQE_IO_LINK);
		io_uring_prep_write(next(), fd, buffer, 10, 0);
		submit();
		expect(2, -EBADF - ECANCELED);

		queue_read(fd, 10, IOSQE_IO_LINK);
		io_uring_prep_rw(200, next(), fd, NULL, 0, 0);
		submit();
		expect(2, -ECANCELED - EINVAL);

		io_uring_prep_fsync(sqe = next(), file, 0);
		sqe->flags = IOSQE_IO_LINK;
		io_uring_prep_fsync(next(), file, 0);
		submit();
		expect(2, 0);
	}
}

/* Each request waits for a pipe or socket: one for data, one until it is cancelled, and a poll. */
static void waiting(long count)
{
	int ends[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	while (count--) {
		struct io_uring_sqe *sqe;

		io_uring_prep_recv(next(), ends[0], buffer, BLOCK, 0);
		io_uring_prep_poll_add(next(), ends[1], POLLIN);
		submit();
		pause_briefly();
		REQUIRE(write(ends[1], buffer, MESSAGE) == MESSAGE &&
			write(ends[0], buffer, 1) == 1);
		expect(2, MESSAGE + POLLIN);
		REQUIRE(read(ends[1], buffer, 1) == 1);

		io_uring_prep_recv(sqe = next(), ends[0], buffer, BLOCK, 0);
		sqe->user_data = 7;
		io_uring_prep_cancel64(next(), 7, 0);
		submit();
		expect(2, -ECANCELED);
	}
}

/* One request that receives every message. The first is there before it, and it ends with EOF. */
static void multishot(long count)
{
	char *buffers = calloc((size_t)count + 2, MESSAGE);
	struct io_uring_sqe *sqe;
	int ends[2];

	REQUIRE(buffers && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	io_uring_prep_provide_buffers(next(), buffers, MESSAGE, (int)count + 2, 1, 0);
	REQUIRE(write(ends[1], buffer, MESSAGE) == MESSAGE);
	io_uring_prep_recv_multishot(sqe = next(), ends[0], NULL, 0, 0);
	sqe->flags = IOSQE_BUFFER_SELECT;
	sqe->buf_group = 1;
	submit();
	expect(2, MESSAGE);
	gate();
	while (count--) {
		REQUIRE(write(ends[1], buffer, MESSAGE) == MESSAGE);
		expect(1, MESSAGE);
	}
	close(ends[1]);
	expect(1, 0);
	free(buffers);
}

static int connect_loopback(int *accepted)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);

	REQUIRE(listener >= 0 && client >= 0);
	REQUIRE(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1));
	REQUIRE(!getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }));
	REQUIRE(!connect(client, (void *)&address, sizeof(address)));
	*accepted = accept(listener, NULL, NULL);
	return client;
}

/*
 * Requests that post nothing: reads, one of which fails and silences its link, and a receive that
 * waits and comes short. A zero-copy send follows, which takes two structs from the ring's cache.
 */
static void quiet(long count)
{
	int fd = open_device("/dev/zero"), server, client = connect_loopback(&server);
	struct io_uring_sqe *sqe;

	for (long round = 0; round < count; round++) {
		io_uring_prep_recv(sqe = next(), server, buffer, BLOCK, 0);
		sqe->flags = IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK;
		io_uring_prep_nop(next());
		queue_read(fd, 1, IOSQE_CQE_SKIP_SUCCESS);
		queue_read(fd, 2, IOSQE_CQE_SKIP_SUCCESS);
		queue_read(fd, 4, IOSQE_CQE_SKIP_SUCCESS);
		submit();
		io_uring_prep_send_zc(next(), client, buffer, MESSAGE, 0, 0);
		submit();
		expect(3, MESSAGE);
	}
	queue_read(BAD_FD, 1, IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK);
	io_uring_prep_write(next(), fd, buffer, 1, 0);
	submit();
	expect(1, -EBADF);
	/* Nothing comes after these, and the ring is closed at once. */
	queue_read(fd, 1000, IOSQE_CQE_SKIP_SUCCESS);
	queue_read(fd, 2000, IOSQE_CQE_SKIP_SUCCESS);
	submit();
}

/* No completion is taken until all are there, and all have the same user data. */
static void overflow(long count)
{
	int fd = open_device("/dev/zero");

	for (long round = 0; round < count; round++) {
		queue_read(fd, 10, 0);
		queue_read(BAD_FD, 10, 0);
		io_uring_prep_nop(next());
		submit();
	}
	REQUIRE(io_uring_cq_has_overflow(&ring));
	expect(3 * (int)count, count * (10 - EBADF));
	/* The other jobs leave this to the exit. New files take the pages that it frees. */
	io_uring_queue_exit(&ring);
	usleep(1000);
	for (int i = 0; i < 500; i++)
		open_device("/dev/zero");
}

/* The slots have the numbers of other open files. */
static void registered(long count)
{
	int plain = open_device("/dev/random"),
	    slots[] = { open_device("/dev/zero"), open_device("/dev/urandom") };

	REQUIRE(!io_uring_register_files(&ring, slots, 2) && !close(slots[0]) && !close(slots[1]));
	REQUIRE(!io_uring_register_buffers(&ring, &(struct iovec){ buffer, BLOCK }, 1));
	gate();
	while (count--) {
		struct io_uring_sqe *sqe;

		queue_read(0, 1, IOSQE_FIXED_FILE);
		queue_read(plain, 4, 0);
		io_uring_prep_read_fixed(sqe = next(), 1, buffer, 2, 0, 0);
		sqe->flags = IOSQE_FIXED_FILE;
		submit();
		expect(3, 1 + 2 + 4);
	}
}

static const struct {
	const char *name;
	void (*run)(long count);
	unsigned int setup;
} jobs[] = {
	{ "single", single },
	{ "batched", batched },
	{ "offloaded", offloaded },
	{ "sparse", sparse },
	{ "sqpoll", batched, IORING_SETUP_SQPOLL },
	{ "sqpoll-sparse", sparse, IORING_SETUP_SQPOLL },
	{ "preads", preads },
	{ "unequal", unequal },
	{ "links", links },
	{ "waiting", waiting },
	{ "deferred", waiting, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN },
	{ "multishot", multishot },
	{ "quiet", quiet },
	{ "overflow", overflow },
	{ "registered", registered },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc >= 3 && i < sizeof(jobs) / sizeof(*jobs); i++) {
		struct timespec used;

		if (strcmp(argv[1], jobs[i].name))
			continue;
		holds = argc > 3;
		errno = -io_uring_queue_init(2 * BATCH, &ring, jobs[i].setup);
		REQUIRE(!errno);
		jobs[i].run(strtol(argv[2], NULL, 10));
		clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
		fprintf(stderr, "%ld\n", used.tv_sec * 1000000000 + used.tv_nsec);
		return 0;
	}
	return 2;
}
