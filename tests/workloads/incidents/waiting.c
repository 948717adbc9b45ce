#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>

#include "incidents.h"

#define CLIENTS 900
#define BATCH 64
#define WRITERS 3

static long jobs;
static bool is_cured;
static sem_t posted, done;
static void (*pass_time)(void);

/* A job comes every 5 ms. */
static void *produce_or_consume(void *index)
{
	for (long i = 0; i < jobs; i++) {
		if (!index) {
			usleep(5000);
			sem_post(&posted);
			continue;
		}
		while (is_cured ? sem_wait(&posted) : sem_trywait(&posted))
			pass_time();
		compute(20000);
	}
	return NULL;
}

static void await_jobs(long count, bool cured, void (*meanwhile)(void))
{
	jobs = count;
	is_cured = cured;
	pass_time = meanwhile;
	sem_init(&posted, 0, 0);
	run_threads(2, produce_or_consume);
}

static void yield(void)
{
	sched_yield();
}

static void nap(void)
{
	usleep(1);
}

/* A pool's idle worker yields until there is work. */
void yield_spin(long count, bool cured)
{
	await_jobs(count, cured, yield);
}

/* A consumer looks at its queue between the shortest of sleeps. */
void sleep_poll(long count, bool cured)
{
	await_jobs(count, cured, nap);
}

/* A server has many connections, of which one at a time has a request. */
void scan(long count, bool cured)
{
	static struct pollfd clients[CLIENTS];
	int epoll = epoll_create1(0);

	for (int i = 0; i < CLIENTS; i++) {
		clients[i] = (struct pollfd){ eventfd(0, 0), POLLIN };
		if (cured)
			REQUIRE(!epoll_ctl(epoll, EPOLL_CTL_ADD, clients[i].fd,
					   &(struct epoll_event){ EPOLLIN }));
	}
	while (count--) {
		int fd = clients[count * 37 % CLIENTS].fd;

		eventfd_write(fd, 1);
		REQUIRE((cured ? epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, -1)
			       : poll(clients, CLIENTS, -1)) == 1);
		eventfd_read(fd, &(eventfd_t){ 0 });
	}
}

static void *submit_or_work(void *index)
{
	long each = is_cured ? BATCH : 1;

	for (long i = 0; i < jobs; i += each) {
		if (index) {
			sem_wait(&posted);
			compute(each * 200);
			sem_post(&done);
		} else {
			sem_post(&posted);
			sem_wait(&done);
		}
	}
	return NULL;
}

/* An event loop gives each tiny job to a pool, and waits for its result. */
void hand_off(long count, bool cured)
{
	jobs = count;
	is_cured = cured;
	sem_init(&posted, 0, 0);
	sem_init(&done, 0, 0);
	run_threads(2, submit_or_work);
}

static void *write_transactions(void *unused UNUSED)
{
	int fd = open("database", O_RDWR);

	for (long i = 0; i < jobs; i++) {
		while (flock(fd, LOCK_EX | LOCK_NB))
			usleep(20000);
		usleep(1000);
		flock(fd, LOCK_UN);
		usleep(1000);
	}
	return NULL;
}

/* Writers of an embedded database sleep when they find it locked. Cured, one does all the writing.
 */
void backoff(long count, bool cured)
{
	make_file("database", 1);
	jobs = cured ? count : count / WRITERS;
	run_threads(cured ? 1 : WRITERS, write_transactions);
}
