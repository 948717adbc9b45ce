/*
 * A program waits inside a tracepoint while a rival thread keeps waking on the same CPU, and sees
 * whether its own thread is switched out. The kernel's version cannot tell, since that also depends
 * on how it was built and booted.
 */
#include "capture/core/preemption.h"

#include <bpf/bpf.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "preemption.skel.h"
#include "system/timing/timing.h"

#define RIVAL_SLEEP_NS (100 * NS_PER_US)

/*
 * A real-time rival preempts at once. An ordinary one may have to wait for the end of our time
 * slice, and under lazy preemption for one more tick.
 */
#define REAL_TIME_PATIENCE_NS NS_PER_MS
#define PATIENCE_NS (30 * NS_PER_MS)

static void *wake_until_told(void *done)
{
	while (!*(_Atomic bool *)done)
		nanosleep(&(struct timespec){ .tv_nsec = RIVAL_SLEEP_NS }, NULL);
	return NULL;
}

/* A wait for a child that cannot exist passes both tracepoints with no lock held. */
static bool run_program(struct preemption_bpf *trial, uint64_t patience_ns)
{
	trial->bss->patience_ns = patience_ns;
	trial->bss->armed = true;
	waitid(P_PID, (id_t)getpid(), &(siginfo_t){ 0 }, WEXITED | WNOHANG);
	/* If it has not run, the kernel skipped it, having preempted it in another thread. */
	return trial->bss->preempted || trial->bss->armed;
}

static bool run_beside_rival(struct preemption_bpf *trial)
{
	_Atomic bool done = false;
	struct sched_param priority;
	cpu_set_t affinity;
	pthread_t rival;
	bool preempted = true; /* the safe answer, if there can be no rival */

	timing_pin(&affinity);
	sched_getparam(0, &priority);
	priority.sched_priority++;
	if (!pthread_create(&rival, NULL, wake_until_told, &done)) {
		preempted = run_program(trial, pthread_setschedparam(rival, SCHED_FIFO, &priority)
						       ? PATIENCE_NS
						       : REAL_TIME_PATIENCE_NS);
		done = true;
		pthread_join(rival, NULL);
	}
	timing_unpin(&affinity);
	return preempted;
}

static bool is_preempted_at(struct preemption_bpf *trial, const char *tracepoint)
{
	struct bpf_link *link =
		bpf_program__attach_raw_tracepoint(trial->progs.await_preemption, tracepoint);
	bool preempted = link && (run_program(trial, 0) ||
				  (trial->bss->possible && run_beside_rival(trial)));

	bpf_link__destroy(link);
	return preempted;
}

enum preemption preemption_try(const struct bpf_object_open_opts *options)
{
	struct preemption_bpf *trial = preemption_bpf__open_opts(options);
	enum preemption found = PREEMPTS_NONE;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (trial && !preemption_bpf__load(trial) &&
	    !bpf_prog_test_run_opts(bpf_program__fd(trial->progs.await_preemption), &run) &&
	    is_preempted_at(trial, "sched_process_wait"))
		found = is_preempted_at(trial, "sys_enter") ? PREEMPTS_ALL : PREEMPTS_OTHERS;
	preemption_bpf__destroy(trial);
	return found;
}
