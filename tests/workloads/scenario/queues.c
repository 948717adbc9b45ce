/* Programs with a known bottleneck, and others that only look so. Each runs for some ms. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum {
	MS = 1000000,
	MOST_THREADS = 32
};

static long end_ns;
static const char *path;

static void begin(char **args)
{
	gate();
	end_ns = now_ns() + number(args[0]) * MS;
	path = args[1];
}

static bool goes_on(void)
{
	return now_ns() < end_ns;
}

static void compute(long ns)
{
	for (long until_ns = now_ns() + ns; now_ns() < until_ns;)
		for (volatile int turn = 0; turn < 10000; turn++)
			;
}

static void run_threads(int count, void *(*work)(void *))
{
	pthread_t threads[MOST_THREADS];

	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, work, NULL));
	for (int i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

static void run_processes(int count, void *(*work)(void *))
{
	for (int i = 0; i < count; i++)
		if (!must_fork())
			_exit(work(NULL) != NULL);
	while (wait(NULL) > 0)
		;
}

static void append_and_sync(int fd)
{
	CHECK(write(fd, "a line of the log\n", 18) == 18 && fsync(fd) == 0);
}

static pthread_mutex_t log_lock;

static void *log_under_mutex(void *unused)
{
	int fd = must_open(path, O_WRONLY | O_CREAT | O_APPEND);

	for (; goes_on(); usleep(100)) {
		pthread_mutex_lock(&log_lock);
		append_and_sync(fd);
		pthread_mutex_unlock(&log_lock);
	}
	return unused;
}

/* Second argument: a file. Eight threads sync it under one mutex. */
static void behind_sync(char **args)
{
	begin(args);
	run_threads(8, log_under_mutex);
}

static void *log_with_backoff(void *unused)
{
	int fd = must_open(path, O_WRONLY | O_CREAT | O_APPEND);

	for (; goes_on(); usleep(100)) {
		while (fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }))
			usleep(1000);
		append_and_sync(fd);
		CHECK(!fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_UNLCK }));
	}
	return unused;
}

/* Likewise four processes, which sleep between tries at a lock on the file. */
static void backing_off(char **args)
{
	begin(args);
	run_processes(4, log_with_backoff);
}

static void *sleep_under_flock(void *unused)
{
	int fd = must_open(path, O_WRONLY | O_CREAT);

	for (; goes_on(); usleep(100))
		CHECK(!flock(fd, LOCK_EX) && !usleep(3000) && !flock(fd, LOCK_UN));
	return unused;
}

/* Likewise four that sleep while they hold the file's lock. */
static void behind_sleep(char **args)
{
	begin(args);
	run_processes(4, sleep_under_flock);
}

/* The ways in which one process of a chain asks the next, and gets its answer. */
enum link {
	BY_PIPE,
	BY_TCP,
	BY_SIGNAL,
	BY_SEMAPHORE,
	LINKS
};

static int pipes[2][2], sockets[2], semaphores;
static pid_t members[LINKS + 1];

/* Returns the connected end, and puts the accepted one in `accepted`. */
static int connect_to_self(int *accepted)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1));
	CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
	CHECK(!connect(fd, (struct sockaddr *)&address, size));
	*accepted = accept(listener, NULL, NULL);
	CHECK(*accepted >= 0 && !close(listener));
	return fd;
}

static void post(enum link link, bool is_answer)
{
	if (link == BY_PIPE)
		CHECK(write(pipes[is_answer][1], "x", 1) == 1);
	else if (link == BY_TCP)
		CHECK(send(sockets[is_answer], "x", 1, 0) == 1);
	else if (link == BY_SIGNAL)
		CHECK(!kill(members[link + !is_answer], is_answer ? SIGUSR2 : SIGALRM));
	else
		CHECK(!semop(semaphores, &(struct sembuf){ is_answer, 1 }, 1));
}

static void take(enum link link, bool is_answer)
{
	sigset_t set;
	char byte;

	sigemptyset(&set);
	sigaddset(&set, is_answer ? SIGUSR2 : SIGALRM);
	if (link == BY_PIPE)
		CHECK(read(pipes[is_answer][0], &byte, 1) == 1);
	else if (link == BY_TCP)
		CHECK(recv(sockets[!is_answer], &byte, 1, 0) == 1);
	else if (link == BY_SIGNAL)
		CHECK(sigwaitinfo(&set, NULL) > 0);
	else
		CHECK(!semop(semaphores, &(struct sembuf){ is_answer, -1 }, 1));
}

/* It starts the next, and serves the one before until its parent's end kills it. */
static void serve_chain(int place)
{
	for (members[place] = getpid(); place < LINKS; place++) {
		pid_t next = must_fork();

		members[place + 1] = next ?: getpid();
		if (next)
			break;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	}
	if (place == LINKS)
		prctl(PR_SET_NAME, "last");
	while (place || goes_on()) {
		if (place)
			take(place - 1, false);
		if (place < LINKS) {
			post(place, false);
			take(place, true);
		} else {
			compute(3L * MS);
		}
		if (place)
			post(place - 1, true);
	}
}

/* Five processes pass each request on, each in another way, and the last one computes. */
static void chain(char **args)
{
	sigset_t set;

	/* Or on one CPU each would be preempted by the next, before it could go to sleep. */
	CHECK(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }));
	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	sigaddset(&set, SIGUSR2);
	sockets[0] = connect_to_self(&sockets[1]);
	semaphores = semget(IPC_PRIVATE, 2, 0600);
	CHECK(!sigprocmask(SIG_BLOCK, &set, NULL) && !pipe(pipes[0]) && !pipe(pipes[1]));
	begin(args);
	serve_chain(0);
	CHECK(!kill(members[1], SIGKILL) && !usleep(10000) && !semctl(semaphores, 0, IPC_RMID));
}

static pthread_cond_t work_came;

static void *await_work(void *unused)
{
	pthread_mutex_lock(&log_lock);
	while (!pthread_cond_wait(&work_came, &log_lock))
		;
	return unused;
}

static void start_pool(int count)
{
	pthread_t thread;

	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&thread, NULL, await_work, NULL));
}

/* A dispatcher that works a tenth of the time wakes a pool's workers in turn. */
static void trickle(char **args)
{
	start_pool(8);
	for (begin(args); goes_on(); usleep(4500)) {
		compute(MS / 2);
		pthread_cond_signal(&work_came);
	}
}

/* A worker goes idle after each number of signals up to six, so that it waits for each count. */
static void idle_worker(char **args)
{
	start_pool(1);
	begin(args);
	for (int i = 0; i < 7; i++) {
		usleep(number(args[0]) * 1000 / 7);
		pthread_cond_signal(&work_came);
	}
}

static pthread_rwlock_t table_lock;

static void *read_table(void *unused)
{
	CHECK(!pthread_rwlock_rdlock(&table_lock) && !pthread_rwlock_unlock(&table_lock));
	return unused;
}

static void *write_table(void *unused)
{
	CHECK(!pthread_rwlock_wrlock(&table_lock) && !pthread_rwlock_unlock(&table_lock));
	return unused;
}

/* A reader waits for a writer, a writer for a writer, and a writer for a reader, each so long. */
static void rwlock(char **args)
{
	pthread_t thread;

	gate();
	for (int turn = 0; turn < 3; turn++) {
		CHECK(!(turn < 2 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table_lock));
		CHECK(!pthread_create(&thread, NULL, turn ? write_table : read_table, NULL));
		usleep(number(args[0]) * 1000);
		CHECK(!pthread_rwlock_unlock(&table_lock) && !pthread_join(thread, NULL));
	}
}

static void *yield(void *unused)
{
	while (goes_on())
		sched_yield();
	return unused;
}

static void yielding(char **args)
{
	begin(args);
	run_threads(4, yield);
}

/* The client sends each request in two writes. The server answers only the whole. */
static void nagle(char **args)
{
	int server, client = connect_to_self(&server);
	char bytes[2];

	begin(args);
	if (!must_fork()) {
		close(client);
		while (recv(server, bytes, 2, MSG_WAITALL) == 2)
			CHECK(send(server, "x", 1, 0) == 1);
		_exit(0);
	}
	while (goes_on())
		CHECK(write(client, "a", 1) == 1 && write(client, "b", 1) == 1 &&
		      read(client, bytes, 1) == 1);
	CHECK(!close(client) && wait(NULL) > 0);
}

/* It waits for asynchronous requests, and has made none. */
static void no_requests(char **args)
{
	struct timespec limit = { 0, number(args[0]) * MS };
	aio_context_t context = 0;
	struct io_event event;

	CHECK(syscall(SYS_io_setup, 1, &context) == 0);
	gate();
	CHECK(syscall(SYS_io_getevents, context, 1, 1, &event, &limit) == 0);
}

const struct scenario queue_scenarios[] = {
	{ "behind-sync", behind_sync },
	{ "backing-off", backing_off },
	{ "behind-sleep", behind_sleep },
	{ "relay", chain },
	{ "trickle-of-work", trickle },
	{ "idle-worker", idle_worker },
	{ "rwlock", rwlock },
	{ "yielding", yielding },
	{ "nagle", nagle },
	{ "no-requests", no_requests },
	{ 0 },
};
