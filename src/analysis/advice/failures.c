/* Calls that fail, and so need not have been made. */
#include <string.h>

#include "analysis/advice/rules.h"

/* Empty reads for each read with data. Many more than one are a loop that spins. */
#define FEWEST_EMPTY_READS 0.5
#define MOST_EMPTY_READS 1.1

/* They are cheap, but counted exactly and easy to drop, so a small saving is worth naming. */
#define EMPTY_READS_SHARE (WORTHWHILE_SHARE / 10)

#define MIN_MISSING_SHARE 0.2 /* of look-ups */

static const char *const *const reads = NAMES("read", "readv", "recvfrom", "recvmsg");
static const char *const *const look_ups = NAMES(
	"open", "openat", "openat2", "stat", "lstat", "newfstatat", "statx", "stat64", "lstat64",
	"fstatat64", "access", "faccessat", "faccessat2", "readlink", "readlinkat", "execve");

/* What this many of a row's failures cost. NAN if none was timed. */
static double failures_ns(const struct row *row, double count)
{
	const struct pattern_sum *failed = &row->patterns[PATTERN_FAILED];

	return failed->calls > 0 ? count * failed->cpu_ns / failed->calls : NAN;
}

static bool mostly_fails(const struct row *row)
{
	return row->calls >= MIN_CALLS && row->errors > row->calls / 2 && row->errnos.len;
}

static bool reads_once_too_often(const struct row *row)
{
	double each = row_errors(row, "EAGAIN") / ((double)row->calls - (double)row->errors);

	return row_is(row, reads) && each >= FEWEST_EMPTY_READS && each <= MOST_EMPTY_READS;
}

void advise_on_empty_reads(struct ledger *ledger)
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
	propose_from(
		ledger, "empty-reads",
		xasprintf(
			"%.0f of %.0f reads (%.0f%%) only return EAGAIN, about one for each that brings data. After a read that does not fill its buffer, wait for the descriptor before reading again.",
			empty, calls, 100 * empty / calls),
		EMPTY_READS_SHARE);
}

static void advise_on_failing_row(struct ledger *ledger, const struct row *row)
{
	AUTO_FREE char *label = row_label(row, true);
	const char *error = row->errnos.at[0].name;
	double count = row_errors(row, error), share = count / (double)row->calls;
	double timed_ns = failures_ns(row, count);
	const char *cure = "Find out why, and stop making them";

	if (!strcmp(error, "EAGAIN"))
		cure = "Wait with poll or epoll instead of asking again";
	else if (!strcmp(error, "ENOENT"))
		cure = "Shorten the search path, or remember where files are";
	claim_whole(ledger, row, isnan(timed_ns) ? share * row_cpu_ns(row) : timed_ns);
	propose(ledger, "failing",
		xasprintf("%.0f%% of the calls of %s fail with %s. %s.", 100 * share, label, error,
			  cure));
}

void advise_on_failures(struct ledger *ledger)
{
	vec_each(row, &ledger->result->rows) {
		if (!mostly_fails(row) || account_of(ledger, row)->spoken_for)
			continue;
		advise_on_failing_row(ledger, row);
		account_of(ledger, row)->spoken_for = true;
	}
}

/* A row that mostly fails has a finding of its own, unless that was too small alone. */
static double unclaimed_misses(const struct ledger *ledger, const struct row *row)
{
	return row_is(row, look_ups) && account_of(ledger, row)->promised_ns == 0
		       ? row_errors(row, "ENOENT")
		       : 0;
}

void advise_on_search_paths(struct ledger *ledger)
{
	double missing = 0, calls = 0;

	vec_each(row, &ledger->result->rows) {
		missing += unclaimed_misses(ledger, row);
		calls += unclaimed_misses(ledger, row) > 0 ? (double)row->calls : 0;
	}
	if (missing < MIN_CALLS || missing < MIN_MISSING_SHARE * calls)
		return;
	vec_each(row, &ledger->result->rows)
		claim_whole(ledger, row, failures_ns(row, unclaimed_misses(ledger, row)));
	propose(ledger, "search-path",
		xasprintf(
			"%.0f of %.0f look-ups (%.0f%%) fail with ENOENT, as along a search path. Put the likeliest place first, or remember where files are.",
			missing, calls, 100 * missing / calls));
}
