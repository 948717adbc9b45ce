#include "analysis/advice/stake.h"

#define LEAST_SHARE 0.01      /* of the trace's duration */
#define LEAST_STALL_NS 2e7    /* less is no habit */
#define MOST_BOUNDED_BUSY 0.8 /* above it, a bound would be mostly error */

void stake_add_row(struct stake *stake, const struct row *row, double share)
{
	double ns = share * waits_find(&row->waits, stake->reason).sum_ns;

	if (!(ns > 0))
		return;
	stake->ns += ns;
	stake->calls += or_zero(row->waits.calls);
	if (ns > stake->largest_ns) {
		stake->largest = row;
		stake->largest_ns = ns;
	}
}

void stake_add_queues(struct stake *stake, const struct ledger *ledger, const char *const *calls)
{
	const struct bottlenecks *all = &ledger->result->bottlenecks;

	for (size_t i = 0; i < bottlenecks_worth_telling(all); i++) {
		const struct bottleneck *one = &all->list.at[i];

		if (one->root.reason == stake->reason &&
		    (!calls || names_have(calls, one->root.syscall))) {
			stake->queued_ns += one->queued_ns;
		}
	}
}

double behind_disk_ns(const struct ledger *ledger, enum reason reason)
{
	const struct bottlenecks *all = &ledger->result->bottlenecks;
	double ns = 0;

	for (size_t i = 0; i < bottlenecks_worth_telling(all); i++)
		vec_each(queue, &all->list.at[i].chain)
			if (all->list.at[i].root.reason == REASON_DISK &&
			    queue->activity.reason == reason)
				ns += queue->queued_ns;
	return ns;
}

struct stake stake_of(const struct ledger *ledger, enum reason reason)
{
	struct stake stake = { reason };

	/* A thread that yields has asked to wait. */
	vec_each(row, &ledger->result->rows)
		stake_add_row(&stake, row, !row_is(row, NAMES("sched_yield")));
	stake_add_queues(&stake, ledger, NULL);

	double outside_ns = or_zero(waits_find(&ledger->result->threads.outside, reason).sum_ns);

	stake.ns += outside_ns;
	if (outside_ns > stake.largest_ns)
		stake.largest = NULL;
	return stake;
}

/*
 * Amdahl's bound, or 0. A cure for one bottleneck also spares switches and work in the others, so
 * only the time that had no queue and no such stall is sure to stay. Threads that back off hide
 * when they could go on, and then not even that is.
 */
static double most_speedup(const struct ledger *ledger, const struct stake *stake)
{
	const struct result *result = ledger->result;
	double busy = stake->ns / (double)result->duration_ns;

	vec_each(one, &result->bottlenecks.list)
		busy = one->root.reason == stake->reason ? fmax(busy, one->busy) : busy;
	vec_each(one, &result->bottlenecks.list)
		busy += one->root.reason == stake->reason ? 0 : one->busy;
	return stake->queued_ns && busy < MOST_BOUNDED_BUSY && !stake_of(ledger, REASON_BACKOFF).ns
		       ? 1 / (1 - busy)
		       : 0;
}

void propose_stall(struct ledger *ledger, struct stake stake, double unwon_ns)
{
	if (!(stake.ns >= fmax(LEAST_STALL_NS, LEAST_SHARE * (double)ledger->result->duration_ns)))
		return;

	struct advice *advice = add_finding(ledger, stake.largest ? stake.largest->syscall : NULL);

	advice->stall_ns = stake.ns;
	advice->saves_ns = stake.cpu_ns;
	advice->queued_ns = stake.queued_ns;
	advice->most_speedup = most_speedup(ledger, &stake);
	advice->gain_ns = fmax(0, stake.ns + stake.cpu_ns + stake.queued_ns - unwon_ns);
}
