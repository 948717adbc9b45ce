/*
 * Threads that the kernel starts, that it preempts inside their calls, or that lose their leader.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

#define NS_PER_MS 1000000L
#define MOST_READERS 8

static long cpu_ns(clockid_t clock)
{
	struct timespec used;

	CHECK(clock_gettime(clock, &used) == 0);
	return used.tv_sec * 1000 * NS_PER_MS + used.tv_nsec;
}

static long others_cpu_ms(void)
{
	return (cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns(CLOCK_THREAD_CPUTIME_ID)) / NS_PER_MS;
}

static int open_ring(struct io_uring_params *params)
{
	int ring = (int)syscall(SYS_io_uring_setup, 1, params);

	CHECK(ring >= 0);
	return ring;
}

/* Argument: the milliseconds of CPU time for which a new polling thread spins, at least. */
static void uring_poller(char **args)
{
	gate();

	long until_ms = others_cpu_ms() + number(args[0]);
	int ring = open_ring(
		&(struct io_uring_params){ .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 20 });

	while (others_cpu_ms() <= until_ms) {
		CHECK(syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0) ==
		      0);
		CHECK(usleep(10000) == 0);
	}
	CHECK(close(ring) == 0);
}

static void *map_ring(int ring, off_t part)
{
	void *memory = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* Argument: the milliseconds of CPU time for which new workers read random bytes, at least. */
static void uring_workers(char **args)
{
	static char buffer[1 << 20];
	struct io_uring_params params = { 0 };
	int ring = open_ring(&params);
	char *rings = map_ring(ring, IORING_OFF_SQ_RING);

	*(struct io_uring_sqe *)map_ring(ring, IORING_OFF_SQES) = (struct io_uring_sqe){
		.opcode = IORING_OP_READ,
		.flags = IOSQE_ASYNC,
		.fd = must_open("/dev/urandom", O_RDONLY),
		.addr = (unsigned long)buffer,
		.len = sizeof(buffer),
	};
	gate();
	for (long until_ms = others_cpu_ms() + number(args[0]); others_cpu_ms() <= until_ms;) {
		atomic_fetch_add((atomic_uint *)(rings + params.sq_off.tail), 1);
		CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) ==
		      1);
		atomic_store((atomic_uint *)(rings + params.cq_off.head),
			     atomic_load((atomic_uint *)(rings + params.cq_off.tail)));
	}
}

static int zeros;
static atomic_long readers_left;

static void *read_flat_out(void *reads)
{
	char byte;

	for (long left = *(long *)reads; left > 0; left--)
		CHECK(read(zeros, &byte, 1) == 1);
	readers_left--;
	return NULL;
}

/*
 * Arguments: a number of threads, and how many reads of a byte each makes. On the same CPU, a
 * real-time thread wakes again and again for a pread64 of a byte. Prints how many it made.
 */
static void preempted_reads(char **args)
{
	long readers = number(args[0]), reads = number(args[1]), wakes = 0;
	pthread_t threads[MOST_READERS];
	cpu_set_t one;
	char byte;

	CHECK(readers <= MOST_READERS);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
	CHECK(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 1 }) ==
	      0);
	zeros = must_open("/dev/zero", O_RDONLY);
	readers_left = readers;
	gate();
	for (long i = 0; i < readers; i++)
		CHECK(pthread_create(&threads[i], NULL, read_flat_out, &reads) == 0);
	for (; readers_left; wakes++) {
		/* The pause varies, so that it cannot keep step with the readers. */
		CHECK(nanosleep(&(struct timespec){ 0, 100000 + wakes * 37 % 5000 }, NULL) == 0);
		CHECK(pread(zeros, &byte, 1, 0) == 1);
	}
	for (long i = 0; i < readers; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	printf("%ld\n", wakes);
}

static void *spin(void *leader)
{
	CHECK(pthread_join(*(pthread_t *)leader, NULL) == 0);
	must_open("spinning", O_WRONLY | O_CREAT);
	for (;;)
		continue;
}

/* Once the leader has exited, another thread makes the file `spinning` and spins until killed. */
static void leaderless_spin(char **args)
{
	static pthread_t leader;
	pthread_t heir;

	(void)args;
	leader = pthread_self();
	CHECK(pthread_create(&heir, NULL, spin, &leader) == 0);
	pthread_exit(NULL);
}

const struct scenario thread_scenarios[] = {
	{ "uring-poller", uring_poller },
	{ "uring-workers", uring_workers },
	{ "preempted-reads", preempted_reads },
	{ "leaderless-spin", leaderless_spin },
	{ 0 },
};
