/*
 * contenders THREADS ROUNDS [real-time] [ring] [forks]
 *
 * Busy threads that compete for one CPU. Thread N is named cN and has the file fileN. In each round
 * it reads 3 bytes by pread64, and in every tenth it fails to chdir.
 *
 * With `ring` each thread has a ring, and a round is a request that reads 3 bytes. Every tenth
 * round adds one that fails, and every hundredth goes to a worker. With `forks` a round is a child
 * that calls getuid. With `real-time` one more thread keeps preempting the others to call getgid.
 *
 * It prints the calls of that thread, and the CPU time of all threads and children.
 */
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_THREADS 64
#define BYTES 3

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), _exit(99)))

static long rounds, intrusions;
static bool uses_ring, forks;
static _Atomic bool done;
static pthread_barrier_t start;

static void request(struct io_uring *ring, int fd, unsigned int flags, int expected)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
	struct io_uring_cqe *cqe;
	char bytes[BYTES];

	io_uring_prep_read(sqe, fd, bytes, sizeof(bytes), 0);
	io_uring_sqe_set_flags(sqe, flags);
	CHECK(io_uring_submit(ring) == 1 && !io_uring_wait_cqe(ring, &cqe) && cqe->res == expected);
	io_uring_cqe_seen(ring, cqe);
}

static void fork_once(void)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

	if (!child)
		_exit(syscall(SYS_getuid) < 0); // NOLINT(clang-analyzer-unix.Vfork)
	CHECK(child > 0 && waitpid(child, NULL, 0) == child);
}

static void *contend(void *number)
{
	struct io_uring ring;
	char name[16], bytes[BYTES];

	snprintf(name, sizeof(name), "file%d", *(int *)number);

	int fd = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	CHECK(fd >= 0 && pwrite(fd, "abc", BYTES, 0) == BYTES);
	CHECK(!uses_ring || !io_uring_queue_init(4, &ring, 0));
	pthread_barrier_wait(&start);
	for (long round = 0; round < rounds; round++) {
		if (forks)
			fork_once();
		else if (uses_ring)
			request(&ring, fd, round % 100 ? 0 : IOSQE_ASYNC, BYTES);
		else
			CHECK(pread(fd, bytes, sizeof(bytes), 0) == BYTES);
		if (round % 10 == 0 && uses_ring)
			request(&ring, -1, 0, -EBADF);
		else if (round % 10 == 0)
			CHECK(chdir("") < 0);
	}
	snprintf(name, sizeof(name), "c%d", *(int *)number);
	prctl(PR_SET_NAME, name);
	return NULL;
}

static void *intrude(void *unused)
{
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	for (; !done; intrusions++) {
		nanosleep(&(struct timespec){ .tv_nsec = 300000 }, NULL);
		syscall(SYS_getgid);
	}
	return unused;
}

static bool is_given(char **argv, const char *word)
{
	while (*argv && strcmp(*argv, word) != 0)
		argv++;
	return *argv;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS], intruder;
	bool real_time = is_given(argv, "real-time");
	int numbers[MOST_THREADS];
	struct timespec used;
	struct rusage children;
	cpu_set_t one;

	CHECK(argc >= 3);

	long count = strtol(argv[1], NULL, 10);

	rounds = strtol(argv[2], NULL, 10);
	uses_ring = is_given(argv, "ring");
	forks = is_given(argv, "forks");
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(count > 0 && count <= MOST_THREADS && !sched_setaffinity(0, sizeof(one), &one));
	pthread_barrier_init(&start, NULL, count);
	CHECK(!real_time || !pthread_create(&intruder, NULL, intrude, NULL));
	for (int i = 0; i < count; i++) {
		numbers[i] = i;
		CHECK(!pthread_create(&threads[i], NULL, contend, &numbers[i]));
	}
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	done = true;
	if (real_time)
		pthread_join(intruder, NULL);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	getrusage(RUSAGE_CHILDREN, &children);
	timeradd(&children.ru_utime, &children.ru_stime, &children.ru_utime);
	printf("%ld %ld\n", intrusions,
	       (used.tv_sec + children.ru_utime.tv_sec) * 1000000000 + used.tv_nsec +
		       children.ru_utime.tv_usec * 1000);
	return 0;
}
