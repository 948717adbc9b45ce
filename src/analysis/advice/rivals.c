/* Waits for a CPU, by who had it. */
#include <string.h>

#include "analysis/advice/rules.h"
#include "analysis/advice/stake.h"

#define CROWDED_SHARE 0.1	 /* of the duration: a tenth of a thread is waiting, on average */
#define CROWDING_THREADS 0.5	 /* that wait behind the target's own, on average */
#define WAITING_FOR_RUNNING 0.25 /* on a large machine, that many are no crowd by themselves */
#define SLOW_TURN_NS 50000	 /* on average; waking an idle CPU takes less */

/* Keeps the part of the waits for a CPU that was behind rivals with this much time in all. */
static void narrow_to(struct stake *stake, const rival_list *rivals, double ns)
{
	double all_ns = rivals_ns(rivals, true) + rivals_ns(rivals, false);

	stake->queued_ns *= ns / fmax(1, all_ns);
	stake->ns = fmin(ns, stake->ns * ns / fmax(1, all_ns));
}

/* The kernel's threads that finish other tasks' work, the target's included. */
static bool serves_others(const char *comm)
{
	const char *const *start = NAMES("kworker/", "ksoftirqd/", "jbd2/", "rcu_", "irq/");

	while (*start && strncmp(comm, *start, strlen(*start)))
		start++;
	return *start;
}

/*
 * A process that wakes the target's threads brings it work, as a client on this machine does, or
 * holds a lock that is a cause of its own.
 */
static bool is_client(const struct waits *whole, const struct rival *rival)
{
	vec_each(part, &whole->parts)
		vec_each(waker, &part->wakers)
			if ((!reason_is_stall(part->reason) || part->reason == REASON_LOCK) &&
			    waker->by == WOKEN_BY_TASK && !waker->in_target &&
			    !strcmp(waker->comm, rival->comm))
				return true;
	return false;
}

static void judge_outsiders(struct ledger *ledger, bool of_hypervisor)
{
	const rival_list *rivals = &ledger->result->threads.rivals;
	CLEANUP(waits_free) struct waits whole = result_waits(ledger->result);
	struct stake stake = stake_of(ledger, REASON_CPU);
	const struct rival *first = NULL;
	double ns = 0;

	vec_each(rival, rivals) {
		if (rival->in_target || is_client(&whole, rival) || serves_others(rival->comm))
			continue;
		first = first ?: rival;
		ns += rival->sum_ns;
	}
	narrow_to(&stake, rivals, ns);
	/* A debugger that holds the target would be the first. */
	if (!first || ledger->result->debugger ||
	    of_hypervisor != !strcmp(first->comm, HYPERVISOR) ||
	    stake.ns < CROWDED_SHARE * (double)ledger->result->duration_ns)
		return;

	AUTO_FREE char *label = rival_label(first), *place = group_place(&first->place);

	say_text(ledger, "task", label);
	say_text(ledger, "cgroup", place);
	propose_stall(ledger, stake, 0);
}

void judge_neighbours(struct ledger *ledger)
{
	judge_outsiders(ledger, false);
}

void judge_hypervisor(struct ledger *ledger)
{
	judge_outsiders(ledger, true);
}

/*
 * The CPUs are busy with the target's own work meanwhile, so on this machine it wins no time unless
 * others wait for the thread that has none. Where other processes have the CPUs more, they are the
 * cause.
 */
void judge_run_queue(struct ledger *ledger)
{
	const struct thread_time *time = &ledger->result->threads;
	struct stake stake = stake_of(ledger, REASON_CPU);

	if (time->measured)
		narrow_to(&stake, &time->rivals, rivals_ns(&time->rivals, true));

	double threads = stake.ns / (double)ledger->result->duration_ns;

	if (threads < CROWDING_THREADS || stake.ns < WAITING_FOR_RUNNING * ledger->cpu_ns ||
	    stake.ns < SLOW_TURN_NS * stake.calls ||
	    rivals_ns(&time->rivals, false) > rivals_ns(&time->rivals, true))
		return;
	say(ledger, "threads", "%.1f", threads);
	propose_stall(ledger, stake, stake.ns);
}
