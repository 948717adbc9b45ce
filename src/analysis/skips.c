/*
 * How many calls were skipped is known exactly, but not which. They are shared out in proportion to
 * the counted ones. A row's interval reaches from none of them to all, so it always holds.
 */
#include "analysis/skips.h"

#include "analysis/stats.h"

static bool has_skips(const struct skips *skips)
{
	return skips->starts || skips->results || skips->doubtful;
}

bool any_skips(const struct skip_evidence *skips)
{
	return has_skips(&skips->calls) || has_skips(&skips->requests);
}

uint64_t skips_lost(const struct skip_evidence *skips)
{
	return (uint64_t)(fmax(skips->calls.starts, skips->calls.results) +
			  fmax(skips->requests.starts, skips->requests.results));
}

static double sum_of_calls(const tally_list *tallies, bool of_requests)
{
	double calls = 0;

	vec_each(tally, tallies)
		calls += tally->is_request == of_requests ? (double)tally->calls : 0;
	return calls;
}

static void correct_kind(const struct evidence *evidence, bool of_requests, tally_list *tallies)
{
	const struct skips *skips =
		of_requests ? &evidence->skips.requests : &evidence->skips.calls;
	double seen = sum_of_calls(&evidence->tallies, of_requests), all = seen + skips->starts;

	if (!has_skips(skips) || seen == 0)
		return;

	double most_added =
		(skips->starts + skips->doubtful) * sum_of_calls(tallies, of_requests) / seen;

	vec_each(tally, tallies) {
		if (tally->is_request != of_requests)
			continue;

		double counted = (double)tally->calls, calls = round(counted * all / seen);
		double reach = fmax(calls - counted, counted + most_added - calls);

		tally->calls = (uint64_t)calls;
		tally->calls_error = hypot(tally->calls_error, reach / Z95 / fmax(1, calls));
		tally->requests.polled = (uint64_t)((double)tally->requests.polled * all / seen);
		tally->requests.offloaded =
			(uint64_t)((double)tally->requests.offloaded * all / seen);
		tally_scale_outcomes(tally, all / fmax(1, all - skips->results));
	}
}

void correct_for_skips(const struct evidence *evidence, tally_list *tallies)
{
	correct_kind(evidence, false, tallies);
	correct_kind(evidence, true, tallies);
}
