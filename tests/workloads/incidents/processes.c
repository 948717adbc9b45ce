#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "incidents.h"

#define DESCRIPTOR_LIMIT 16384
#define HEAP_BYTES (128L << 20)
#define CONNECTIONS 4000

static char *const helper[] = { "/proc/self/exe", NULL };

/* A runtime starts a child, and makes sure that it inherits no descriptor. */
void close_all(long count, bool cured)
{
	raise_descriptor_limit(DESCRIPTOR_LIMIT);
	while (count--) {
		if (fork()) {
			wait(NULL);
			continue;
		}
		if (cured)
			close_range(3, ~0U, 0);
		for (long fd = 3, end = sysconf(_SC_OPEN_MAX); !cured && fd < end; fd++)
			close((int)fd);
		_exit(execv(helper[0], helper));
	}
}

/* A server with a large heap runs a program for each request. */
void big_fork(long count, bool cured)
{
	char *heap =
		mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(heap != MAP_FAILED);
	madvise(heap, HEAP_BYTES, MADV_NOHUGEPAGE);
	for (long at = 0; at < HEAP_BYTES; at += 4096)
		heap[at] = 1;
	while (count--) {
		if (cured)
			REQUIRE(!posix_spawn(NULL, helper[0], NULL, NULL, helper, environ));
		else if (!fork())
			_exit(execv(helper[0], helper));
		wait(NULL);
	}
}

static void *take_connections(void *unused UNUSED)
{
	for (int i = 0; i < CONNECTIONS; i++)
		REQUIRE(dup(STDERR_FILENO) >= 0);
	return NULL;
}

/* A server starts its threads, and then its first few thousand clients come. */
void fd_table(long count, bool cured)
{
	raise_descriptor_limit(DESCRIPTOR_LIMIT);
	while (count--) {
		if (fork()) {
			wait(NULL);
			continue;
		}
		if (cured)
			close(dup2(STDERR_FILENO, 2 * CONNECTIONS));
		run_threads(1, take_connections);
		_exit(0);
	}
}

static void take_first_cpu(void)
{
	cpu_set_t allowed;
	int cpu = 0;

	REQUIRE(!sched_getaffinity(0, sizeof(allowed), &allowed));
	while (!CPU_ISSET(cpu, &allowed))
		cpu++;
	CPU_ZERO(&allowed);
	CPU_SET(cpu, &allowed);
	REQUIRE(!sched_setaffinity(0, sizeof(allowed), &allowed));
}

/* A batch job shares a CPU with a backup. */
void neighbour(long count, bool cured UNUSED)
{
	take_first_cpu();
	compute(count * 1000000);
}

void beside_neighbour(long count UNUSED, bool cured)
{
	take_first_cpu();
	pthread_setname_np(pthread_self(), "backup");
	if (cured)
		setpriority(PRIO_PROCESS, 0, 19);
	ready();
	for (;;)
		compute(1000000);
}
