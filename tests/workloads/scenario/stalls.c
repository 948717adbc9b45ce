/* Stalls whose length the machine decides. Most print how long they were off the CPU, in ns. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

enum {
	BLOCK = 4096,
	THREAD_STACK = 65536
};

static _Alignas(BLOCK) char data[1 << 22];

/* A clock that runs only while this thread does not. */
static long off_cpu_ns(void)
{
	struct timespec used;

	CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0);
	return now_ns() - used.tv_sec * 1000000000L - used.tv_nsec;
}

static void print_off_cpu(long since_ns)
{
	CHECK(printf("%ld\n", off_cpu_ns() - since_ns) > 0 && fflush(stdout) == 0);
}

/* Arguments: a file or a device, and how many blocks to read past the page cache. */
static void direct_reads(char **args)
{
	int fd = must_open(args[0], O_RDONLY | O_DIRECT);

	gate();

	long since_ns = off_cpu_ns();

	for (long i = 0; i < number(args[1]); i++)
		CHECK(pread(fd, data, BLOCK, i * BLOCK) == BLOCK);
	print_off_cpu(since_ns);
}

/* Arguments: a file, and how many blocks to write, each followed by fdatasync. */
static void synced_writes(char **args)
{
	int fd = must_open(args[0], O_WRONLY | O_CREAT | O_TRUNC);

	gate();

	long since_ns = off_cpu_ns();

	for (long i = 0; i < number(args[1]); i++)
		CHECK(write(fd, data, BLOCK) == BLOCK && fdatasync(fd) == 0);
	print_off_cpu(since_ns);
}

/* Arguments: a file, and how many blocks to leave dirty in the page cache. */
static void dirtying(char **args)
{
	int fd = must_open(args[0], O_WRONLY | O_CREAT | O_TRUNC);

	gate();

	long since_ns = off_cpu_ns();

	for (long i = 0; i < number(args[1]); i++)
		CHECK(pwrite(fd, data, BLOCK, i * BLOCK) == BLOCK);
	print_off_cpu(since_ns);
}

/* Argument: how many calls. Each computes for long, and lets the scheduler in between pages. */
static void long_calls(char **args)
{
	gate();

	long since_ns = off_cpu_ns();

	for (long i = 0; i < number(args[0]); i++)
		CHECK(getrandom(data, sizeof(data), 0) == sizeof(data));
	print_off_cpu(since_ns);
}

static struct {
	long threads, rounds;
	sem_t *turns;
} ring;

static void *pass_on(void *own)
{
	long index = (sem_t *)own - ring.turns;
	char name[16];

	snprintf(name, sizeof(name), "t%d", (int)index);
	CHECK(!pthread_setname_np(pthread_self(), name));
	for (long round = 0; round < ring.rounds; round++)
		CHECK(sem_wait(own) == 0 && sem_post(&ring.turns[(index + 1) % ring.threads]) == 0);
	return NULL;
}

/* Arguments: threads, and rounds. Each has a name of its own, and wakes the next. */
static void wake_in_a_ring(char **args)
{
	pthread_attr_t small;

	ring.threads = number(args[0]);
	ring.rounds = number(args[1]);
	ring.turns = calloc(ring.threads, sizeof(sem_t));

	pthread_t *threads = calloc(ring.threads, sizeof(*threads));

	CHECK(ring.turns && threads);
	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, THREAD_STACK));
	for (long i = 0; i < ring.threads; i++)
		CHECK(sem_init(&ring.turns[i], 0, 0) == 0 &&
		      !pthread_create(&threads[i], &small, pass_on, &ring.turns[i]));
	gate();
	CHECK(sem_post(ring.turns) == 0);
	for (long i = 0; i < ring.threads; i++)
		CHECK(!pthread_join(threads[i], NULL));
	free(threads);
}

const struct scenario stall_scenarios[] = {
	{ "direct-reads", direct_reads }, { "synced-writes", synced_writes },
	{ "dirtying", dirtying },	  { "long-calls", long_calls },
	{ "ring", wake_in_a_ring },	  { 0 },
};
