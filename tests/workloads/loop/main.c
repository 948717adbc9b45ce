/*
 * The benchmarks' loop: it repeats system calls, pinned to a CPU, and says what they cost.
 *
 * A request is "LOOP PATH SIZE MILLISECONDS". Its answer is "CALLS CPU_NS WALL_NS TYPICAL_NS", each
 * summed over the threads. TYPICAL_NS is what WALL_NS would be if every batch of calls had taken
 * as long as the median one.
 *
 * One request may be the argument. Otherwise standard input is a SOCK_SEQPACKET socket, and they
 * travel by recv and send, so that waiting for the next adds nothing to the rows of read and write.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "loops.h"

enum {
	BATCHES_KEPT = 16384,
	MAX_TEXT = 4096
};

struct tally {
	int64_t calls, cpu_ns, wall_ns, typical_ns;
};

struct worker {
	_Alignas(4096) char buffer[MAX_SIZE];
	int64_t batch_ns[BATCHES_KEPT];
	struct job job;
	struct tally tally;
};

/* The partner lives throughout, since not every tracer follows a new thread. */
struct team {
	struct worker leader, partner;
	pthread_barrier_t barrier;
	int first_cpu, last_cpu;
	const struct loop *loop;
	long duration_ms;
};

static int64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void find_cpus(struct team *team)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "sched_getaffinity");
	team->first_cpu = 0;
	while (!CPU_ISSET(team->first_cpu, &set))
		team->first_cpu++;
	team->last_cpu = CPU_SETSIZE - 1;
	while (!CPU_ISSET(team->last_cpu, &set))
		team->last_cpu--;
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "sched_setaffinity");
}

static int must_open(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static int by_value(const void *a, const void *b)
{
	int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

	return (left > right) - (left < right);
}

static void run_batches(const struct team *team, struct worker *worker)
{
	struct job *job = &worker->job;
	int64_t batches = 0;

	/* A file for each thread, or they would contend for its reference count. */
	if (team->loop->open)
		job->fd = team->loop->open(job);
	else if (job->call != SEVERAL_CALLS)
		job->fd = must_open(job->path, job->call == SYS_write ? O_WRONLY : O_RDONLY);

	int64_t cpu_start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t start_ns = now_ns(CLOCK_MONOTONIC);
	int64_t last_ns = start_ns;

	do {
		team->loop->batch(job);

		int64_t end_ns = now_ns(CLOCK_MONOTONIC);

		worker->batch_ns[batches++ % BATCHES_KEPT] = end_ns - last_ns;
		last_ns = end_ns;
	} while (last_ns - start_ns < team->duration_ms * 1000000);

	int64_t cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start_ns;
	size_t kept = batches < BATCHES_KEPT ? batches : BATCHES_KEPT;

	if (job->call != SEVERAL_CALLS)
		close(job->fd);
	qsort(worker->batch_ns, kept, sizeof(worker->batch_ns[0]), by_value);
	worker->tally = (struct tally){ batches * CALLS_PER_BATCH, cpu_ns, last_ns - start_ns,
					batches * worker->batch_ns[kept / 2] };
}

static void echo(struct worker *worker)
{
	int64_t cpu_start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t calls = 1;

	while (loop_echo(&worker->job))
		calls += 2;
	worker->tally.calls = calls;
	worker->tally.cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start_ns;
}

static void *partner_main(void *argument)
{
	struct team *team = argument;

	for (;;) {
		pthread_barrier_wait(&team->barrier);
		if (team->loop->partner == PARTNER_BESIDE) {
			pin(team->first_cpu);
			run_batches(team, &team->partner);
		} else {
			pin(team->last_cpu);
			echo(&team->partner);
		}
		pthread_barrier_wait(&team->barrier);
	}
	return NULL;
}

static void connect_by_pipe(struct job *from, struct job *to)
{
	int ends[2];

	if (pipe(ends))
		err(1, "pipe");
	to->in_fd = ends[0];
	from->out_fd = ends[1];
}

static void play_ping_pong(struct team *team)
{
	struct worker *leader = &team->leader, *partner = &team->partner;

	connect_by_pipe(&leader->job, &partner->job);
	connect_by_pipe(&partner->job, &leader->job);
	pthread_barrier_wait(&team->barrier);
	run_batches(team, leader);
	close(leader->job.out_fd);
	pthread_barrier_wait(&team->barrier);
	close(leader->job.in_fd);
	close(partner->job.in_fd);
	close(partner->job.out_fd);
	partner->tally.wall_ns = leader->tally.wall_ns;
	partner->tally.typical_ns = leader->tally.typical_ns;
}

static const char *next_word(char **text)
{
	const char *word = strsep(text, " ");

	if (!word)
		errx(1, "a request is LOOP PATH SIZE MILLISECONDS");
	return word;
}

static void parse(char *text, struct team *team)
{
	struct job *job = &team->leader.job;

	team->loop = loop_named(next_word(&text));
	job->call = team->loop->call;
	job->path = next_word(&text);
	job->size = strtol(next_word(&text), NULL, 10);
	team->duration_ms = strtol(next_word(&text), NULL, 10);
	if (job->size < 0 || job->size > MAX_SIZE)
		errx(1, "the size must be at most %d", MAX_SIZE);
	team->partner.job = *job;
	team->partner.job.buffer = team->partner.buffer;
	/* Or two writers of one file would also contend for its cache lines. */
	team->partner.job.offset = job->size;
}

static void serve(struct team *team, char *request, char answer[MAX_TEXT])
{
	const struct tally *one = &team->leader.tally, *other = &team->partner.tally;

	parse(request, team);
	team->partner.tally = (struct tally){ 0 };
	switch (team->loop->partner) {
	case PARTNER_NONE:
		run_batches(team, &team->leader);
		break;
	case PARTNER_BESIDE:
		pthread_barrier_wait(&team->barrier);
		run_batches(team, &team->leader);
		pthread_barrier_wait(&team->barrier);
		break;
	case PARTNER_ECHOES:
		play_ping_pong(team);
		break;
	}
	snprintf(answer, MAX_TEXT, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
		 one->calls + other->calls, one->cpu_ns + other->cpu_ns,
		 one->wall_ns + other->wall_ns, one->typical_ns + other->typical_ns);
}

static void start(struct team *team)
{
	pthread_t partner;

	team->leader.job.buffer = team->leader.buffer;
	team->leader.job.zero_fd = must_open("/dev/zero", O_RDONLY);
	team->leader.job.null_fd = must_open("/dev/null", O_WRONLY);
	find_cpus(team);
	/*
	 * Or a write would often be preempted by the thread that it woke, just after sys_exit,
	 * where no tracer takes the wait to be in a call.
	 */
	if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }))
		err(1, "sched_setscheduler");
	pthread_barrier_init(&team->barrier, NULL, 2);
	errno = pthread_create(&partner, NULL, partner_main, team);
	if (errno)
		err(1, "pthread_create");
	/* The last CPU, since the first takes most interrupts. */
	pin(team->last_cpu);
}

int main(int argc, char **argv)
{
	static struct team team;
	static char request[MAX_TEXT], answer[MAX_TEXT];
	ssize_t length;

	start(&team);
	if (argc > 1) {
		serve(&team, argv[1], answer);
		puts(answer);
		return 0;
	}
	while ((length = recv(STDIN_FILENO, request, sizeof(request) - 1, 0)) > 0) {
		request[length] = '\0';
		serve(&team, request, answer);
		if (send(STDIN_FILENO, answer, strlen(answer), 0) < 0)
			err(1, "send");
	}
	if (length < 0)
		err(1, "standard input");
	return 0;
}
