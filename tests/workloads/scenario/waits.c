/* Sleeps of a known length. In each a child makes one call, and its parent ends that later. */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* It lies in memory that both share. */
struct meeting {
	pid_t sleeper;
	pid_t helper;
	int near, far; /* the sleeper's descriptor, and its parent's */
	pthread_mutex_t mutex;
	sem_t semaphore;
};

static char data[1 << 16];
static struct iovec one_byte = { data, 1 };

static void make_pipe(struct meeting *m)
{
	int ends[2];

	CHECK(pipe(ends) == 0);
	m->near = ends[0];
	m->far = ends[1];
}

static void make_pair(struct meeting *m)
{
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	m->near = ends[0];
	m->far = ends[1];
}

static void make_connection(struct meeting *m)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(bind(listener, name, size) == 0 && listen(listener, 1) == 0);
	CHECK(getsockname(listener, name, &size) == 0);
	m->near = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(connect(m->near, name, size) == 0);
	m->far = accept(listener, NULL, NULL);
}

static void make_full_pipe(struct meeting *m)
{
	int ends[2];

	CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, sizeof(data)) == sizeof(data));
	CHECK(write(ends[1], data, sizeof(data)) == sizeof(data));
	m->near = ends[1];
	m->far = ends[0];
}

static void make_full_pair(struct meeting *m)
{
	make_pair(m);
	while (send(m->near, data, sizeof(data), MSG_DONTWAIT) > 0)
		continue;
}

static void lock_file(struct meeting *m)
{
	m->near = must_open("lock", O_RDWR | O_CREAT);
	m->far = must_open("lock", O_RDWR);
	CHECK(unlink("lock") == 0 && flock(m->far, LOCK_EX) == 0);
}

/* splice() holds the pipe's kernel mutex while it waits for the socket. */
static void lock_pipe(struct meeting *m)
{
	int ends[2];

	make_connection(m);
	CHECK(pipe(ends) == 0);

	pid_t helper = must_fork();

	if (!helper)
		_exit(splice(m->near, NULL, ends[1], NULL, 1, 0) != 1);
	await_call(helper, SYS_splice);
	m->helper = helper;
	m->near = ends[0];
}

static void make_system_v_semaphore(struct meeting *m)
{
	m->near = semget(IPC_PRIVATE, 1, 0600);
}

static void lock_with(struct meeting *m, int protocol)
{
	pthread_mutexattr_t shared;

	CHECK(!pthread_mutexattr_init(&shared) &&
	      !pthread_mutexattr_setprotocol(&shared, protocol));
	CHECK(!pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED));
	CHECK(!pthread_mutex_init(&m->mutex, &shared) && !pthread_mutex_lock(&m->mutex));
}

static void lock_mutex(struct meeting *m)
{
	lock_with(m, PTHREAD_PRIO_NONE);
}

static void lock_inheriting_mutex(struct meeting *m)
{
	lock_with(m, PTHREAD_PRIO_INHERIT);
}

static void make_semaphore(struct meeting *m)
{
	CHECK(sem_init(&m->semaphore, 1, 0) == 0);
}

static void read_pipe(struct meeting *m)
{
	CHECK(readv(m->near, &one_byte, 1) == 1);
}

static void receive(struct meeting *m)
{
	CHECK(recv(m->near, data, 1, 0) == 1);
}

static void receive_message(struct meeting *m)
{
	CHECK(recvmsg(m->near, &(struct msghdr){ .msg_iov = &one_byte, .msg_iovlen = 1 }, 0) == 1);
}

static void write_pipe(struct meeting *m)
{
	CHECK(writev(m->near, &one_byte, 1) == 1);
}

static void send_message(struct meeting *m)
{
	CHECK(sendmsg(m->near, &(struct msghdr){ .msg_iov = &one_byte, .msg_iovlen = 1 }, 0) == 1);
}

static void wait_in_epoll(struct meeting *m)
{
	struct epoll_event event = { .events = EPOLLIN };
	int set = epoll_create1(0);

	CHECK(epoll_ctl(set, EPOLL_CTL_ADD, m->near, &event) == 0);
	CHECK(epoll_pwait(set, &event, 1, -1, NULL) == 1);
}

static void wait_in_select(struct meeting *m)
{
	fd_set set = { 0 };

	FD_SET(m->near, &set);
	CHECK(pselect(m->near + 1, &set, NULL, NULL, NULL, NULL) == 1);
}

static void take_file_lock(struct meeting *m)
{
	CHECK(flock(m->near, LOCK_EX) == 0);
}

static void ask_pipe(struct meeting *m)
{
	CHECK(ioctl(m->near, FIONREAD, &(int){ 0 }) == 0);
}

static void lower_system_v_semaphore(struct meeting *m)
{
	CHECK(syscall(SYS_semop, m->near, &(struct sembuf){ .sem_op = -1 }, 1) == 0);
	CHECK(semctl(m->near, 0, IPC_RMID) == 0);
}

static void take_mutex(struct meeting *m)
{
	CHECK(!pthread_mutex_lock(&m->mutex));
}

static void lower_semaphore(struct meeting *m)
{
	CHECK(sem_wait(&m->semaphore) == 0);
}

static void wait_for_child(struct meeting *m)
{
	if (!must_fork())
		_exit(read(m->near, data, 1) != 1);
	CHECK(waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED) == 0);
}

static void ignore(int signal)
{
	(void)signal;
}

#ifdef SYS_pause
#define PAUSE_CALL SYS_pause
#else
#define PAUSE_CALL SYS_rt_sigsuspend
#endif

static void wait_for_signal(struct meeting *m)
{
	(void)m;
	CHECK(signal(SIGUSR2, ignore) != SIG_ERR &&
	      syscall(PAUSE_CALL, &(long){ 0 }, sizeof(long)) < 0);
}

static void exit_under_debugger(struct meeting *m)
{
	CHECK(read(m->near, data, 1) == 1);
	syscall(SYS_exit, 0);
}

static void debug(struct meeting *m)
{
	CHECK(ptrace(PTRACE_SEIZE, m->sleeper, 0, PTRACE_O_TRACEEXIT) == 0);
	CHECK(write(m->far, data, 1) == 1 && waitpid(m->sleeper, NULL, 0) == m->sleeper);
}

static void feed(struct meeting *m)
{
	CHECK(write(m->far, data, 1) == 1);
}

static void drain(struct meeting *m)
{
	CHECK(fcntl(m->far, F_SETFL, O_NONBLOCK) == 0);
	while (read(m->far, data, sizeof(data)) > 0)
		continue;
}

static void unlock_file(struct meeting *m)
{
	CHECK(flock(m->far, LOCK_UN) == 0);
}

static void raise_system_v_semaphore(struct meeting *m)
{
	CHECK(semctl(m->near, 0, SETVAL, 1) == 0);
}

static void unlock_mutex(struct meeting *m)
{
	CHECK(!pthread_mutex_unlock(&m->mutex));
}

static void raise_semaphore(struct meeting *m)
{
	CHECK(sem_post(&m->semaphore) == 0);
}

static void send_signal(struct meeting *m)
{
	CHECK(kill(m->sleeper, SIGUSR2) == 0);
}

static void detach(struct meeting *m)
{
	CHECK(ptrace(PTRACE_DETACH, m->sleeper, 0, 0) == 0);
}

typedef void step(struct meeting *m);

static const struct sleep {
	long call;
	step *prepare, *sleep, *wake;
	step *after_fork;
} sleeps[] = {
	{ SYS_readv, make_pipe, read_pipe, feed, NULL },
	{ SYS_recvfrom, make_connection, receive, feed, NULL },
	{ SYS_recvmsg, make_pair, receive_message, feed, NULL },
	{ SYS_writev, make_full_pipe, write_pipe, drain, NULL },
	{ SYS_sendmsg, make_full_pair, send_message, drain, NULL },
	{ SYS_epoll_pwait, make_pipe, wait_in_epoll, feed, NULL },
	{ SYS_pselect6, make_pipe, wait_in_select, feed, NULL },
	{ SYS_flock, lock_file, take_file_lock, unlock_file, NULL },
	{ SYS_ioctl, lock_pipe, ask_pipe, feed, NULL },
	{ SYS_semop, make_system_v_semaphore, lower_system_v_semaphore, raise_system_v_semaphore,
	  NULL },
	{ SYS_futex, lock_mutex, take_mutex, unlock_mutex, NULL },
	{ SYS_futex, lock_inheriting_mutex, take_mutex, unlock_mutex, NULL },
	{ SYS_futex, make_semaphore, lower_semaphore, raise_semaphore, NULL },
	{ SYS_waitid, make_pipe, wait_for_child, feed, NULL },
	{ PAUSE_CALL, NULL, wait_for_signal, send_signal, NULL },
	{ SYS_exit, make_pipe, exit_under_debugger, detach, debug },
};

static void take(step *step, struct meeting *m)
{
	if (step)
		step(m);
}

static struct meeting *put_to_sleep(const struct sleep *sleep)
{
	struct meeting *m =
		mmap(NULL, sizeof(*m), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(m != MAP_FAILED);
	take(sleep->prepare, m);

	pid_t sleeper = must_fork();

	if (!sleeper) {
		sleep->sleep(m);
		_exit(0);
	}
	m->sleeper = sleeper;
	take(sleep->after_fork, m);
	await_call(sleeper, sleep->call);
	return m;
}

static void wake(const struct sleep *sleep, struct meeting *m)
{
	sleep->wake(m);
	must_reap(m->sleeper);
	if (m->helper)
		must_reap(m->helper);
}

/* Argument: the milliseconds of each sleep. They take turns, and meanwhile the parent naps. */
static void waits(char **args)
{
	gate();
	for (size_t i = 0; i < COUNT(sleeps); i++) {
		struct meeting *m = put_to_sleep(&sleeps[i]);

		CHECK(usleep(1000 * number(args[0])) == 0);
		wake(&sleeps[i], m);
	}
}

/* All sleep before the gate, and are woken when it opens. */
static void parked(char **args)
{
	struct meeting *all[COUNT(sleeps)];

	(void)args;
	for (size_t i = 0; i < COUNT(sleeps); i++)
		all[i] = put_to_sleep(&sleeps[i]);
	gate();
	for (size_t i = 0; i < COUNT(sleeps); i++)
		wake(&sleeps[i], all[i]);
}

const struct scenario wait_scenarios[] = {
	{ "waits", waits },
	{ "parked", parked },
	{ 0 },
};
