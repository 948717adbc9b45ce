/* io_uring that is used at more cost than it need be. */
#include "analysis/advice/rules.h"

#define FEW_PER_CALL 1.5
#define MANY_OFFLOADED 0.1 /* of a row's requests */

/* The time is outside the rows of calls, so no other rule can have promised it. */
static void propose_outside(struct ledger *ledger, double saves_ns)
{
	if (saves_ns >= WORTHWHILE_SHARE * ledger->cpu_ns)
		add_finding(ledger, RING_CALL)->saves_ns = saves_ns;
}

/*
 * With one request in each call, the program's loop and the ring's bookkeeping run once for both,
 * and no sample tells which of the two they are for. So half of each is promised. The work for a
 * request can be of any size, so the call's fixed cost bounds the first, and half of it the second.
 */
void judge_ring_batches(struct ledger *ledger)
{
	const struct result *result = ledger->result;
	double calls = count_calls(ledger, NAMES(RING_CALL)), requests = 0, fixed_ns = 0,
	       waited = 0, ring_ns = 0;

	vec_each(row, &result->uring.rows) {
		requests += request_work(row);
		fixed_ns += or_zero(row->enter_sum_ns);
		ring_ns += or_zero(parts_find(&row->op_parts, PART_IO_URING).sum_ns);
	}
	vec_each(row, &result->rows) {
		if (!row_is(row, NAMES(RING_CALL)))
			continue;
		waited += or_zero(row->waits.calls);
		account_of(ledger, row)->spoken_for = true;
	}
	/* A program that waits after each request has no more to give at once. */
	if (calls < MIN_CALLS || requests < calls / 2 || requests > FEW_PER_CALL * calls ||
	    waited > requests / 2 || result->uring.sqpoll_ns > 0)
		return;

	double spared = 1 - requests / calls / BATCH;
	double kernel_ns = fixed_ns + fmin(ring_ns, fixed_ns) / 2;

	vec_each(row, &result->rows)
		if (row_is(row, NAMES(RING_CALL)))
			claim(ledger, row, spared * kernel_ns * (double)row->calls / calls);
	claim(ledger, NULL, spared * fmin(or_zero(result->cpu_ns[CPU_USER]) / 2, fixed_ns));
	say(ledger, "requests", "%.1f", requests / calls);
	say(ledger, "batch", "%.0f", BATCH);
	propose(ledger);
}

/* Waking a worker and the submitter, their switches, and the locks of the queue between them. */
static double handing_over_ns(const struct request_row *row)
{
	double ns = 0;

	vec_each(entry, &row->op_parts)
		if (entry->part == PART_SCHEDULER || entry->part == PART_LOCKS ||
		    entry->part == PART_TIMERS || entry->part == PART_IO_URING)
			ns += entry->sum_ns;
	return ns;
}

void judge_ring_workers(struct ledger *ledger)
{
	const struct uring *uring = &ledger->result->uring;
	const struct request_row *largest = NULL;
	double saves_ns = 0, largest_ns = 0, offloaded = 0, requests = 0, work = 0;

	vec_each(row, &uring->rows)
		work += request_work(row);
	vec_each(row, &uring->rows) {
		double share =
			fmin(1, (double)row->routes.offloaded / fmax(1, (double)row->requests));
		/* Each row holds its share of the spinning, which is no hand-over. */
		double spinning_ns = uring->spinning_ns * request_work(row) / fmax(1, work);
		double ns = share * fmax(0, handing_over_ns(row) - spinning_ns);

		if (share < MANY_OFFLOADED)
			continue;
		offloaded += (double)row->routes.offloaded;
		requests += (double)row->requests;
		saves_ns += ns;
		if (ns > largest_ns) {
			largest = row;
			largest_ns = ns;
		}
	}
	if (!largest || offloaded < MIN_CALLS)
		return;
	say_share(ledger, "share", offloaded / requests);
	say_text(ledger, "opcode", largest->opcode);
	propose_outside(ledger, saves_ns);
}

void judge_ring_spinning(struct ledger *ledger)
{
	const struct uring *uring = &ledger->result->uring;

	if (!(uring->spinning_ns > uring->sqpoll_ns / 2))
		return;
	say_share(ledger, "share", uring->spinning_ns / uring->sqpoll_ns);
	propose_outside(ledger, uring->spinning_ns);
}
