/*
 * crowd threads|sleepers|children|files COUNT
 *
 * Each thread or child makes CALLS_EACH calls of getuid, and each file gets as many of pread64. It
 * answers a first byte of input when it is ready, and a second when the work is done. Threads stay
 * alive until the input ends. Sleepers are threads that wake twice a second.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS_EACH 3
#define DOZE_US 500000
#define STACK_SIZE ((size_t)64 * 1024)

static void mark(void)
{
	for (int i = 0; i < CALLS_EACH; i++)
		syscall(SYS_getuid);
}

static _Noreturn void *mark_and_stay(void *all_marked)
{
	mark();
	pthread_barrier_wait(all_marked);
	for (;;)
		pause();
}

static _Noreturn void *mark_and_doze(void *all_marked)
{
	mark();
	pthread_barrier_wait(all_marked);
	usleep(arc4random_uniform(DOZE_US));
	for (;;)
		usleep(DOZE_US);
}

static void start_threads(unsigned int count, void *(*run)(void *all_marked))
{
	static pthread_barrier_t all_marked;
	pthread_attr_t small;
	pthread_t thread;

	pthread_barrier_init(&all_marked, NULL, count + 1);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	for (unsigned int i = 0; i < count; i++)
		if (pthread_create(&thread, &small, run, &all_marked))
			errx(1, "cannot start thread %u", i);
	pthread_barrier_wait(&all_marked);
}

static void threads(unsigned int count)
{
	start_threads(count, mark_and_stay);
}

static void sleepers(unsigned int count)
{
	start_threads(count, mark_and_doze);
}

static void children(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		pid_t pid = fork();

		if (!pid) {
			mark();
			_exit(0);
		}
		if (pid < 0 || waitpid(pid, NULL, 0) < 0)
			err(1, "child %u", i);
	}
}

static void files(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		char name[32], byte;

		snprintf(name, sizeof(name), "file-%u", i);

		int fd = open(name, O_RDWR | O_CREAT | O_EXCL, 0600);

		for (int call = 0; call < CALLS_EACH; call++)
			if (fd < 0 || pread(fd, &byte, 1, 0) < 0)
				err(1, "%s", name);
		close(fd);
		unlink(name);
	}
}

static void await_input(void)
{
	if (getchar() == EOF)
		exit(0);
}

static void answer(void)
{
	putchar('\n');
	fflush(stdout);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(unsigned int count);
	} crowds[] = { { "threads", threads },
		       { "sleepers", sleepers },
		       { "children", children },
		       { "files", files } };

	for (size_t i = 0; argc == 3 && i < sizeof(crowds) / sizeof(crowds[0]); i++) {
		if (strcmp(argv[1], crowds[i].name) != 0)
			continue;
		await_input();
		answer();
		await_input();
		crowds[i].run((unsigned int)strtoul(argv[2], NULL, 10));
		answer();
		await_input();
		return 0;
	}
	errx(2, "usage: crowd threads|sleepers|children|files COUNT");
}
