/* Calls that fail, and so need not have been made. */
#include <string.h>

#include "analysis/advice/rules.h"
#include "model/calls.h"

/* Empty reads for each read with data. Many more than one are a loop that spins. */
#define FEWEST_EMPTY_READS 0.5
#define MOST_EMPTY_READS 1.1

#define MIN_MISSING_SHARE 0.2	/* of look-ups */
#define FAILURES_FOR_A_POLL 100 /* with more, the program polls for something else */

static const char *const *const reads = NAMES("read", "readv", "recvfrom", "recvmsg");
static const char *const *const look_ups = NAMES(
	"open", "openat", "openat2", "stat", "lstat", "newfstatat", "statx", "stat64", "lstat64",
	"fstatat64", "access", "faccessat", "faccessat2", "readlink", "readlinkat", "execve");

static bool mostly_fails(const struct row *row)
{
	return row->calls >= MIN_CALLS && row->errors > row->calls / 2 && row->errnos.len;
}

static bool reads_once_too_often(const struct row *row)
{
	double each = row_errors(row, "EAGAIN") / ((double)row->calls - (double)row->errors);

	return row_is(row, reads) && each >= FEWEST_EMPTY_READS && each <= MOST_EMPTY_READS;
}

void judge_empty_reads(struct ledger *ledger)
{
	double empty = 0, calls = 0;

	vec_each(row, &ledger->result->rows) {
		if (reads_once_too_often(row)) {
			empty += row_errors(row, "EAGAIN");
			calls += (double)row->calls;
		}
	}
	if (empty < MIN_CALLS || count_calls(ledger, polling_calls) == 0)
		return;
	vec_each(row, &ledger->result->rows)
		if (reads_once_too_often(row))
			claim_whole(ledger, row, failures_ns(row, row_errors(row, "EAGAIN")));
	say(ledger, "empty", "%.0f", empty);
	say(ledger, "calls", "%.0f", calls);
	say_share(ledger, "share", empty / calls);
	propose(ledger);
}

/* Only a call on a descriptor can be replaced by waiting for that. */
static bool fails_as_in_cause(const struct ledger *ledger, const struct row *row)
{
	const char *error = ledger->cause->error;

	return mostly_fails(row) && !account_of(ledger, row)->spoken_for &&
	       (!error || (!strcmp(error, row->errnos.at[0].name) &&
			   (strcmp(error, "EAGAIN") || (call_has(row->syscall, TAKES_FD) &&
							!call_has(row->syscall, TRIES_LOCK)))));
}

static void propose_failing_row(struct ledger *ledger, const struct row *row)
{
	AUTO_FREE char *label = row_label(row, true);
	const char *error = row->errnos.at[0].name;
	double count = row_errors(row, error), share = count / (double)row->calls;
	double timed_ns = failures_ns(row, count);

	claim_whole(ledger, row, isnan(timed_ns) ? share * row_cpu_ns(row) : timed_ns);
	say_share(ledger, "share", share);
	say_text(ledger, "call", label);
	say_text(ledger, "error", error);
	propose(ledger);
	account_of(ledger, row)->spoken_for = true;
}

void judge_failures(struct ledger *ledger)
{
	vec_each(row, &ledger->result->rows)
		if (fails_as_in_cause(ledger, row))
			propose_failing_row(ledger, row);
}

void judge_failures_despite_polling(struct ledger *ledger)
{
	double polls = count_calls(ledger, polling_calls);

	vec_each(row, &ledger->result->rows)
		if (fails_as_in_cause(ledger, row) &&
		    FAILURES_FOR_A_POLL * polls >= (double)row->errors)
			propose_failing_row(ledger, row);
}

/* A row that mostly fails has a finding of its own, unless that was too small alone. */
static double unclaimed_misses(const struct ledger *ledger, const struct row *row)
{
	return row_is(row, look_ups) && account_of(ledger, row)->promised_ns == 0
		       ? row_errors(row, "ENOENT")
		       : 0;
}

static bool is_search(double missing, double look_ups_made)
{
	return missing >= MIN_CALLS && missing >= MIN_MISSING_SHARE * look_ups_made;
}

void judge_search_path(struct ledger *ledger)
{
	double missing = 0, calls = 0;

	vec_each(row, &ledger->result->rows) {
		missing += unclaimed_misses(ledger, row);
		calls += unclaimed_misses(ledger, row) > 0 ? (double)row->calls : 0;
	}
	if (!is_search(missing, calls))
		return;
	vec_each(row, &ledger->result->rows)
		claim_whole(ledger, row, failures_ns(row, unclaimed_misses(ledger, row)));
	say(ledger, "missing", "%.0f", missing);
	say(ledger, "calls", "%.0f", calls);
	say_share(ledger, "share", missing / calls);
	propose(ledger);
}

/* Among enough misses, the look-ups that succeed are the ends of searches, which are the cause. */
void judge_examining(struct ledger *ledger)
{
	double missing = 0, calls = 0;

	vec_each(row, &ledger->result->rows) {
		if (row->patterns[PATTERN_RESTATTED].calls) {
			missing += row_errors(row, "ENOENT");
			calls += (double)row->calls;
		}
	}
	if (!is_search(missing, calls))
		judge_waste(ledger);
}
