/* Ways of waiting that cost more CPU time than they need. */
#include "analysis/advice/rules.h"

#define LONGEST_POLLING_NS 2e6	/* of a sleep */
#define SCAN_FOR_OVERHEAD 4	/* a look at a few descriptors takes less than so many bare calls */
#define FUTILE_FOR_ACCEPTED 1.5 /* accepting until EAGAIN gives one at most */
#define LEAST_HERD 1.5		/* threads asleep, on average */
#define FEW_ACCEPTS 100

static double sum_of_waits_ns(const struct ledger *ledger, const char *const *calls,
			      enum reason reason)
{
	double ns = 0;

	vec_each(row, &ledger->result->rows)
		ns += row_is(row, calls) ? or_zero(waits_find(&row->waits, reason).sum_ns) : 0;
	return ns;
}

/* A program that paces itself does some work after each sleep. One that polls makes no other call
 * that succeeds. */
void judge_short_sleeps(struct ledger *ledger)
{
	const char *const *calls = ledger->cause->calls;
	double sleeps = claim_by_signs(ledger);
	double each_ns = sum_of_waits_ns(ledger, calls, REASON_TIMER) / sleeps;

	if (!sleeps || each_ns > LONGEST_POLLING_NS ||
	    count_successes(ledger, NULL) > 1.5 * sleeps ||
	    sum_of_waits_ns(ledger, calls, REASON_BACKOFF) > sleeps * each_ns ||
	    target_runs(ledger->result, PROGRAM_GO))
		return;
	say_time(ledger, "length", each_ns);
	propose(ledger);
}

/* With epoll the call remains, and so does its sleep. select() tells only its highest descriptor.
 */
void judge_scanning(struct ledger *ledger)
{
	struct sign examples =
		signs_sum(&ledger->result->signs, pattern_names[PATTERN_SCANNED], NULL);
	double calls = 0, ns = 0, largest_ns = 0;
	const char *largest = NULL;

	vec_each(row, &ledger->result->rows) {
		const struct pattern_sum *scans = &row->patterns[PATTERN_SCANNED];
		double share = scans->calls / fmax(1, (double)row->calls);
		double fixed_ns = share * or_zero(overhead_ns(row->sum_ns));
		double sleeping_ns =
			share * (row_part_ns(row, PART_SCHEDULER) + row_part_ns(row, PART_TIMERS));
		double scanning_ns = scans->cpu_ns - fixed_ns - sleeping_ns;

		if (!(scanning_ns > SCAN_FOR_OVERHEAD * fixed_ns + sleeping_ns))
			continue;
		claim_whole(ledger, row, scanning_ns);
		largest = scanning_ns > largest_ns ? row->syscall : largest;
		largest_ns = fmax(largest_ns, scanning_ns);
		calls += scans->calls;
		ns += scanning_ns;
	}
	if (calls < MIN_CALLS)
		return;
	say_text(ledger, "call", largest);
	say(ledger, "calls", "%.0f", calls);
	say_time(ledger, "each", ns / calls);
	if (examples.count)
		say(ledger, "descriptors", "%.0f", examples.amount / examples.count);
	propose(ledger);
}

/*
 * A thread that is woken too late either sleeps again inside its call, or returns and fails to
 * accept. Being preempted looks like the first, but befalls only a few of the calls.
 */
void judge_herd(struct ledger *ledger)
{
	const char *const *accepts = NAMES("accept", "accept4");
	const struct result *result = ledger->result;
	double accepted = count_successes(ledger, accepts),
	       polls = count_calls(ledger, polling_calls);
	double slept_again = signs_sum(&result->signs, SIGN_WOKEN_IN_VAIN, polling_calls).count;
	double sleepers =
		sum_of_waits_ns(ledger, polling_calls, REASON_POLL) / (double)result->duration_ns;
	double refused = 0, slept = 0;

	vec_each(row, &result->rows) {
		refused += row_is(row, accepts) ? row_errors(row, "EAGAIN") : 0;
		slept += row_is(row, polling_calls) ? or_zero(row->waits.calls) : 0;
	}

	double futile = fmin(refused, slept) + (slept_again >= polls / 2 ? slept_again : 0);

	if (futile < MIN_CALLS || accepted < FEW_ACCEPTS ||
	    futile < FUTILE_FOR_ACCEPTED * accepted || sleepers < LEAST_HERD)
		return;
	vec_each(row, &result->rows) {
		if (row_is(row, polling_calls))
			claim_whole(ledger, row, row_cpu_ns(row) * futile / (polls + slept_again));
		else if (row_is(row, accepts))
			claim_whole(ledger, row, failures_ns(row, row_errors(row, "EAGAIN")));
	}
	say(ledger, "threads", "%.1f", 1 + futile / accepted);
	say(ledger, "connections", "%.0f", accepted);
	propose(ledger);
}

/* The share of a row's sleep that was for work from another of the target's threads. */
static double share_woken_within(const struct row *row)
{
	double ns = 0;

	vec_each(part, &row->waits.parts)
		ns += reason_is_stall(part->reason) ? 0 : wait_part_ended_within_ns(part);
	return ns / fmax(1, row->sum_ns[COL_WAIT] - or_zero(row->runq_ns));
}

/*
 * A pool's threads sleep on a futex, and may tell an event loop of a result through a descriptor.
 * A contended mutex and a futex that times out are other causes.
 */
void judge_hand_offs(struct ledger *ledger)
{
	double through_futexes = 0, all = 0, cost_ns = 0;

	vec_each(row, &ledger->result->rows) {
		double share = or_zero(share_woken_within(row));
		bool is_futex = row_is(row, ledger->cause->calls);

		if (share < 0.5 || !(is_futex || row_is(row, polling_calls)))
			continue;
		through_futexes += is_futex ? or_zero(row->waits.calls) : 0;
		all += or_zero(row->waits.calls);
		claim_whole(ledger, row, row_cpu_ns(row));
	}
	/* Each waking through a descriptor takes a write, and a read to clear it. */
	claim_calls(ledger, NAMES("write"), all - through_futexes);
	claim_calls(ledger, NAMES("read"), all - through_futexes);
	vec_each(one, &ledger->claims)
		cost_ns += one->ns;
	if (through_futexes < fmax(MIN_CALLS, all / 4))
		return;
	say(ledger, "sleeps", "%.0f", all);
	say_time(ledger, "each", cost_ns / all);
	say_time(ledger, "rest", fmax(0, ledger->cpu_ns - cost_ns) / all);
	propose(ledger);
}
