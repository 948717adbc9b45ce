/* The floor: the least that any tracer on the syscall tracepoints can cost. Runs until SIGINT. */
#include <err.h>
#include <signal.h>
#include <stdio.h>

#include "floor.skel.h"

int main(void)
{
	sigset_t stop;
	int signal;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);

	struct floor_bpf *programs = floor_bpf__open_and_load();

	if (!programs || floor_bpf__attach(programs))
		err(1, "cannot attach to the syscall tracepoints");
	fputs("Tracing nothing\n", stderr);
	sigwait(&stop, &signal);
	floor_bpf__destroy(programs);
	return 0;
}
