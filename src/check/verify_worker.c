#include "check/verify_worker.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/processor.h"

#define CALLS_PER_PAUSE 16
#define MAX_SPINS 1024

struct job {
	enum readable_kind kind;
	size_t size;
	uint64_t calls;
};

struct outcome {
	int code;
	struct error err;
};

/*
 * A loop that takes exactly the same time at every turn can lock step with the sampling timer,
 * since a sample delays it by more in a deep stack than in a shallow one. A random pause of up to
 * about one turn, several times between two samples, keeps them apart.
 */
static void lose_step(const struct job *job, unsigned int *seed)
{
	for (size_t spins = (size_t)rand_r(seed) % (MAX_SPINS + job->size); spins; spins--)
		asm volatile("");
	/*
	 * Or the extra work of the entry code's cycle would always fall on the same call of a turn.
	 */
	if (processor.entry_cycle > 1 && rand_r(seed) % 2)
		raw_call_make(&(struct raw_call){ .nr = SYS_getuid });
}

static int read_in_a_loop(const struct job *job, struct error *err)
{
	CLEANUP(readable_close) struct readable readable;
	int code = readable_open(&readable, job->kind, job->size, err);

	if (code)
		return code;

	struct raw_call call = readable_call(&readable);
	unsigned int seed = arc4random();

	for (uint64_t i = 0; i < job->calls && !code; i++) {
		if (i % CALLS_PER_PAUSE == 0)
			lose_step(job, &seed);
		code = readable_prepare(&readable)
			       ?: readable_finish(&readable, raw_call_make(&call));
	}
	return code ? fail_errno(err, code, "cannot read a %s file", readable_name(job->kind)) : 0;
}

/* Jobs come over a socket, because recv() is not read(). */
static _Noreturn void serve(int fd, int cpu)
{
	struct job job;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	timing_pin_to(cpu);
	while (recv(fd, &job, sizeof(job), 0) == sizeof(job)) {
		struct outcome outcome = { 0 };

		outcome.code = read_in_a_loop(&job, &outcome.err);
		send(fd, &outcome, sizeof(outcome), MSG_NOSIGNAL);
	}
	_exit(0);
}

int worker_open(struct worker *worker, int cpu, struct error *err)
{
	int ends[2];

	*worker = (struct worker){ .done_fd = -1 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_errno(err, -errno, "cannot start a process to trace");

	AUTO_CLOSE int its_end = ends[1];

	worker->done_fd = ends[0];
	worker->pid = fork();
	if (worker->pid < 0)
		return fail_errno(err, -errno, "cannot start a process to trace");
	if (!worker->pid) {
		close(worker->done_fd);
		serve(its_end, cpu);
	}
	return 0;
}

static int gone(struct error *err)
{
	return fail(err, -ESRCH, "the process that makes the reads was killed");
}

int worker_begin(struct worker *worker, enum readable_kind kind, size_t size, uint64_t calls,
		 struct error *err)
{
	struct job job = { kind, size, calls };

	return send(worker->done_fd, &job, sizeof(job), MSG_NOSIGNAL) < 0 ? gone(err) : 0;
}

int worker_finish(struct worker *worker, struct error *err)
{
	struct outcome outcome;

	if (recv(worker->done_fd, &outcome, sizeof(outcome), 0) != sizeof(outcome))
		return gone(err);
	if (outcome.code)
		*err = outcome.err;
	return outcome.code;
}

void worker_close(struct worker *worker)
{
	release_fd(&worker->done_fd);
	if (worker->pid > 0) {
		kill(worker->pid, SIGKILL);
		waitpid(worker->pid, NULL, 0);
	}
	worker->pid = 0;
}
