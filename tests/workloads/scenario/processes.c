/* Threads and descendants. Each worker makes MARKS calls of getuid. */
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum {
	MARKS = 1000,
	LEADER_MARKS = 7,
	MAX_WORKERS = 64
};

/* Holds workers that exist before the gate until it opens. Shared, so it serves processes too. */
struct crew {
	pthread_barrier_t started;
	pthread_barrier_t released;
	_Atomic pid_t some_worker;
};

static int worker_count(const char *arg)
{
	long count = number(arg);

	CHECK(count > 0 && count <= MAX_WORKERS);
	return (int)count;
}

static struct crew *crew_new(int workers)
{
	struct crew *crew = mmap(NULL, sizeof(*crew), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_t shared;

	CHECK(crew != MAP_FAILED);
	CHECK(pthread_barrierattr_init(&shared) == 0);
	CHECK(pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) == 0);
	CHECK(pthread_barrier_init(&crew->started, &shared, workers + 1) == 0);
	CHECK(pthread_barrier_init(&crew->released, &shared, workers + 1) == 0);
	return crew;
}

/* Takes the crew to wait with, or NULL. */
static void *work(void *arg)
{
	struct crew *crew = arg;

	if (crew) {
		crew->some_worker = gettid();
		pthread_barrier_wait(&crew->started);
		pthread_barrier_wait(&crew->released);
	}
	mark(MARKS);
	return NULL;
}

static void start_threads(pthread_t *threads, int count, struct crew *crew)
{
	for (int i = 0; i < count; i++)
		CHECK(pthread_create(&threads[i], NULL, work, crew) == 0);
}

static void join_threads(const pthread_t *threads, int count)
{
	for (int i = 0; i < count; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
}

/* Takes what fork returned: the child works and exits, and the parent goes on. */
static void work_if_child(long pid, struct crew *crew)
{
	CHECK(pid >= 0);
	if (pid == 0) {
		work(crew);
		_exit(0);
	}
}

static void reap(int children)
{
	for (int i = 0; i < children; i++) {
		int status;

		CHECK(wait(&status) > 0 && status == 0);
	}
}

static void new_threads(char **args)
{
	int count = worker_count(args[0]);
	pthread_t threads[MAX_WORKERS];

	gate();
	start_threads(threads, count, NULL);
	join_threads(threads, count);
	mark(LEADER_MARKS);
}

/* The id in `ready` is one of the workers', for -t. */
static void old_threads(char **args)
{
	int count = worker_count(args[0]);
	struct crew *crew = crew_new(count);
	pthread_t threads[MAX_WORKERS];

	start_threads(threads, count, crew);
	pthread_barrier_wait(&crew->started);
	gate_for(crew->some_worker);
	pthread_barrier_wait(&crew->released);
	join_threads(threads, count);
	mark(LEADER_MARKS);
}

static void old_children(char **args)
{
	int count = worker_count(args[0]);
	struct crew *crew = crew_new(count);

	for (int i = 0; i < count; i++)
		work_if_child(fork(), crew);
	pthread_barrier_wait(&crew->started);
	gate();
	pthread_barrier_wait(&crew->released);
	reap(count);
	mark(LEADER_MARKS);
}

/* Three workers: by clone, by clone3, and by vfork and execve. */
static void new_children(char **args)
{
	struct clone_args like_fork = { .exit_signal = SIGCHLD };

	(void)args;
	gate();
	work_if_child(fork(), NULL);
	work_if_child(syscall(SYS_clone3, &like_fork, sizeof(like_fork)), NULL);

	pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (pid == 0) {
		execl("/proc/self/exe", "scenario", "worker", NULL);
		_exit(1);
	}
	CHECK(pid > 0);
	reap(3);
	mark(LEADER_MARKS);
}

static void worker(char **args)
{
	(void)args;
	work(NULL);
}

/* One worker: a grandchild that begins only when its parent has exited. */
static void orphan(char **args)
{
	struct crew *crew = crew_new(1);
	int alive[2];
	char byte;

	(void)args;
	CHECK(pipe(alive) == 0);
	gate();

	pid_t child = fork();

	CHECK(child >= 0);
	if (child == 0) {
		work_if_child(fork(), crew);
		_exit(0);
	}
	reap(1);
	pthread_barrier_wait(&crew->started);
	pthread_barrier_wait(&crew->released);

	/* It is not ours to wait for, but the pipe ends when it does. */
	CHECK(close(alive[1]) == 0);
	CHECK(read(alive[0], &byte, 1) == 0);
	mark(LEADER_MARKS);
}

const struct scenario process_scenarios[] = {
	{ "new-threads", new_threads },
	{ "old-threads", old_threads },
	{ "new-children", new_children },
	{ "old-children", old_children },
	{ "worker", worker },
	{ "orphan", orphan },
	{ 0 },
};
