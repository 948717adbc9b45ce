/* The causes that their signs alone can judge, and that waste CPU time. */
#include <string.h>

#include "analysis/advice/rules.h"

/* The row's calls that show the signs, and their time. */
static struct pattern_sum signed_calls(const struct ledger *ledger, const struct row *row)
{
	const struct cause *cause = ledger->cause;
	double calls = (double)row->calls, ns = row_cpu_ns(row);

	if (cause->functions) {
		double all_ns = 0;

		/* The sign is of the call, whose rows share it. */
		vec_each(peer, &ledger->result->rows)
			all_ns += strcmp(peer->syscall, row->syscall) ? 0 : row_cpu_ns(peer);
		ns *= fmin(1,
			   signs_sum(&ledger->result->signs, cause->kind, NAMES(row->syscall)).ns /
				   fmax(1, all_ns));
	} else if (cause->error) {
		double failed = row_errors(row, cause->error), timed_ns = failures_ns(row, failed);

		ns = isnan(timed_ns) ? ns * failed / fmax(1, calls) : timed_ns;
		calls = failed;
	} else if (cause->pattern) {
		return row->patterns[pattern_named(cause->pattern)];
	}
	return (struct pattern_sum){ calls, ns };
}

/* The share of the pattern that is about the cause's file: all if it names none. */
static double share_of_file(const struct ledger *ledger)
{
	const struct cause *cause = ledger->cause;
	double share = 1;
	const struct sign *leader =
		cause->file ? signs_leader(&ledger->result->signs, cause->pattern, NULL, &share)
			    : NULL;

	return !cause->file || (leader && !strcmp(leader->name, cause->file) && share > 0.5) ? share
											     : 0;
}

static bool may_show_signs(const struct ledger *ledger, const struct row *row)
{
	const struct cause *cause = ledger->cause;

	return row_is(row, cause->calls) &&
	       (!cause->functions ||
		signs_sum(&ledger->result->signs, cause->kind, NAMES(row->syscall)).ns > 0);
}

double claim_by_signs(struct ledger *ledger)
{
	const struct cause *cause = ledger->cause;
	double share = share_of_file(ledger), largest_ns = 0;
	const struct row *largest = NULL;
	struct pattern_sum sum = { 0 };

	vec_each(row, &ledger->result->rows) {
		struct pattern_sum own = may_show_signs(ledger, row) ? signed_calls(ledger, row)
								     : (struct pattern_sum){ 0 };

		if (!(own.cpu_ns > cause->share_of_row * row_cpu_ns(row)))
			continue;
		claim_whole(ledger, row, share * own.cpu_ns);
		sum.calls += share * own.calls;
		sum.cpu_ns += share * own.cpu_ns;
		largest = own.cpu_ns > largest_ns ? row : largest;
		largest_ns = fmax(largest_ns, own.cpu_ns);
	}
	if (!largest || sum.calls < (cause->least_calls ?: MIN_CALLS))
		return 0;
	say(ledger, "calls", "%.0f", sum.calls);
	say_text(ledger, "call", largest->syscall);
	say_time(ledger, "each", sum.cpu_ns / sum.calls);
	say_file(ledger, cause->pattern ?: SIGN_SLOW_NAME,
		 cause->pattern ? NULL : NAMES(largest->syscall));
	return sum.calls;
}

void judge_waste(struct ledger *ledger)
{
	if (!kind_is_found(ledger) && claim_by_signs(ledger))
		propose(ledger);
}
