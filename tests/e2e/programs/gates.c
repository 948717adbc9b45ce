/* Makes the calls whose way into the kernel is unusual, and an ordinary one, all from inner(). */
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static KEPT void inner(void)
{
	struct timespec used;
	pid_t child;

	usleep(20000);
	/* This keeps its return address in a register. */
	if (!vfork()) {
		for (volatile int i = 0; i < 1000000; i++)
			continue;
		_exit(0);
	}
	/* This has no rule for unwinding at the call itself. */
	posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, NULL);
	/* The vDSO cannot read this clock, and makes the call. */
	for (int i = 0; i < 100000; i++)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	__asm__ volatile("");
}

static KEPT void outer(void)
{
	inner();
	__asm__ volatile("");
}

int main(void)
{
	outer();
	return 0;
}
