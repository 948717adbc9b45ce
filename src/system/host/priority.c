#include "system/host/priority.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>

#define RAISED_NICE (-10) /* nine times the usual weight */

static _Thread_local bool raised;

void priority_raise(void)
{
	if ((sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) != SCHED_OTHER ||
	    getpriority(PRIO_PROCESS, 0))
		return;
	if (setpriority(PRIO_PROCESS, 0, RAISED_NICE))
		return;
	raised = true;
	sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){ 0 });
}

void priority_reserve(void)
{
	struct rlimit limit, wanted = { NZERO - RAISED_NICE, NZERO - RAISED_NICE };

	if (!getrlimit(RLIMIT_NICE, &limit) && limit.rlim_cur < wanted.rlim_cur)
		setrlimit(RLIMIT_NICE, &wanted);
}

void priority_restore(void)
{
	if (raised)
		setpriority(PRIO_PROCESS, 0, 0);
	raised = false;
}
