/* The floor: the least that any tracer on the syscall tracepoints can cost. Runs until SIGINT. With
 * the argument `rings` it is also on the two that every io_uring request passes. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "floor.skel.h"

int main(int argc, char **argv)
{
	sigset_t stop;
	int signal;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);

	struct floor_bpf *programs = floor_bpf__open();
	struct bpf_program *program;

	if (programs && argc > 1 && !strcmp(argv[1], "rings"))
		bpf_object__for_each_program(program, programs->obj)
			bpf_program__set_autoload(program, true);
	if (!programs || floor_bpf__load(programs) || floor_bpf__attach(programs))
		err(1, "cannot attach to the syscall tracepoints");
	fputs("Tracing nothing\n", stderr);
	sigwait(&stop, &signal);
	floor_bpf__destroy(programs);
	return 0;
}
