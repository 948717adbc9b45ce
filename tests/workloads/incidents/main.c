/*
 * usage: incidents STORY COUNT sick|cured [beside]
 *
 * It writes its CPU time, with that of its children, and its threads' lifetimes to standard error,
 * in nanoseconds. With `beside` it starts the story's other process, and prints the id for the
 * caller to end.
 */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "incidents.h"

static const struct {
	const char *name;
	story *run;
	story *beside;
} stories[] = {
	{ "close-all", close_all },
	{ "big-fork", big_fork },
	{ "fd-table", fd_table },
	{ "neighbour", neighbour, beside_neighbour },
	{ "trim", trim },
	{ "purge", purge },
	{ "remap-file", remap_file },
	{ "major-faults", major_faults },
	{ "mapped-write", mapped_write },
	{ "smaps", mmap_lock, beside_mmap_lock },
	{ "yield-spin", yield_spin },
	{ "sleep-poll", sleep_poll },
	{ "scan", scan },
	{ "hand-off", hand_off },
	{ "backoff", backoff },
	{ "restat", restat },
	{ "localtime", local_time },
	{ "dentries", dentries, beside_dentries },
	{ "scanner", scanner, beside_scanner },
	{ "herd", herd, beside_herd },
	{ "port-search", port_search },
	{ "nagle", nagle, beside_nagle },
	{ "syn", syn, beside_syn },
	{ "overflow", overflow, beside_overflow },
};

static int readiness[2];

void ready(void)
{
	REQUIRE(write(readiness[1], "", 1) == 1);
}

static void idle(long count UNUSED, bool cured UNUSED)
{
	ready();
}

static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *(*thread_body)(void *);
static long more_lifetimes_ns; /* of the threads, less the time that the first waited for them */

static void *live(void *index)
{
	long start_ns = now_ns(CLOCK_MONOTONIC);

	thread_body(index);
	__atomic_add_fetch(&more_lifetimes_ns, now_ns(CLOCK_MONOTONIC) - start_ns,
			   __ATOMIC_RELAXED);
	return NULL;
}

void run_threads(int count, void *(*run)(void *))
{
	long start_ns = now_ns(CLOCK_MONOTONIC);
	pthread_t threads[count];

	thread_body = run;
	for (long i = 0; i < count; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, live, (void *)i));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	more_lifetimes_ns -= now_ns(CLOCK_MONOTONIC) - start_ns;
}

void compute(long steps)
{
	while (steps--)
		__asm__ volatile("");
}

void make_file(const char *name, long bytes)
{
	static const char page[4096] = "x";
	int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (long done = 0; done < bytes; done += sizeof(page))
		REQUIRE(write(fd, page, sizeof(page)) > 0);
	close(fd);
}

void raise_descriptor_limit(long least)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit = (struct rlimit){ least,
				 limit.rlim_max > (rlim_t)least ? limit.rlim_max : (rlim_t)least };
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &limit));
}

void publish(const char *name, long number)
{
	char text[24];

	snprintf(text, sizeof(text), "%ld", number);
	REQUIRE(!symlink(text, name));
}

long await_number(const char *name)
{
	char text[24] = "";

	while (readlink(name, text, sizeof(text) - 1) < 0)
		usleep(10000);
	return strtol(text, NULL, 10);
}

static int start_beside(story *beside, long count, bool cured)
{
	REQUIRE(!pipe(readiness));

	pid_t child = fork();

	if (!child) {
		close(STDOUT_FILENO);
		beside(count, cured);
		for (;;)
			pause();
	}
	close(readiness[1]);
	REQUIRE(read(readiness[0], &(char){ 0 }, 1) == 1);
	return printf("%d\n", child) < 0;
}

static int tell(story *run, long count, bool cured)
{
	long start_ns = now_ns(CLOCK_MONOTONIC);
	struct rusage children;

	run(count, cured);
	getrusage(RUSAGE_CHILDREN, &children);

	long children_us = (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000 +
			   children.ru_utime.tv_usec + children.ru_stime.tv_usec;

	fprintf(stderr, "%ld %ld\n", now_ns(CLOCK_PROCESS_CPUTIME_ID) + 1000 * children_us,
		now_ns(CLOCK_MONOTONIC) - start_ns + more_lifetimes_ns);
	return 0;
}

/* Without arguments it is the program that the stories start, and does nothing. */
int main(int argc, char **argv)
{
	for (size_t i = 0; argc >= 4 && i < sizeof(stories) / sizeof(*stories); i++) {
		long count = strtol(argv[2], NULL, 10);
		bool cured = !strcmp(argv[3], "cured");

		if (!strcmp(argv[1], stories[i].name))
			return argc > 4 ? start_beside(stories[i].beside ?: idle, count, cured)
					: tell(stories[i].run, count, cured);
	}
	return argc == 1 ? 0 : 2;
}
