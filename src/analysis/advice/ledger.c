#include "analysis/advice/ledger.h"

#include <string.h>

#define MIN_GUARD_SHARE 0.1 /* of the CPU time; less is not worth giving up a protection */

const char *const *const polling_calls =
	NAMES("epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll", "select", "pselect6");

struct ledger ledger_open(struct result *result)
{
	return (struct ledger){
		result,
		fmax(result_untraced_cpu_ns(result), result->cpu_ns[CPU_SYSCALLS]),
		xcalloc(result->rows.len + 1, sizeof(struct account)),
	};
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->accounts);
	vec_free(&ledger->claims);
}

struct account *account_of(const struct ledger *ledger, const struct row *row)
{
	return &ledger->accounts[row - ledger->result->rows.at];
}

void claim(struct ledger *ledger, const struct row *row, double ns)
{
	if (!(ns > 0))
		return;
	if (row) {
		struct account *account = account_of(ledger, row);
		double taken_ns = account->guards_ns + account->promised_ns + account->claimed_ns;

		ns = fmin(ns, fmax(0, row_cpu_ns(row) - taken_ns));
		account->claimed_ns += ns;
	}
	if (ns > 0)
		*vec_push(&ledger->claims) = (struct claim){ row, ns };
}

void claim_whole(struct ledger *ledger, const struct row *row, double ns)
{
	claim(ledger, row, ns * (1 - account_of(ledger, row)->guards_ns / row_cpu_ns(row)));
}

void claim_calls(struct ledger *ledger, const char *const *names, double calls)
{
	double share = fmin(1, calls / fmax(1, count_calls(ledger, names)));

	vec_each(row, &ledger->result->rows)
		if (row_is(row, names))
			claim_whole(ledger, row, share * row_cpu_ns(row));
}

void claim_pattern(struct ledger *ledger, enum pattern pattern)
{
	vec_each(row, &ledger->result->rows)
		claim_whole(ledger, row, row->patterns[pattern].cpu_ns);
}

/* Returns whether it added the finding. That is filed under the call that gives the most. */
static bool add_finding(struct ledger *ledger, const char *kind, char *text, double least_share)
{
	const struct claim *largest = NULL;
	double saves_ns = 0;

	vec_each(one, &ledger->claims) {
		saves_ns += one->ns;
		if (one->row && (!largest || one->ns > largest->ns))
			largest = one;
	}
	if (!largest || !(saves_ns >= least_share * ledger->cpu_ns)) {
		free(text);
		return false;
	}
	*vec_push(&ledger->result->advice) =
		(struct advice){ xstrdup(kind), xstrdup(largest->row->syscall), saves_ns, text };
	return true;
}

static void drop_claims(struct ledger *ledger)
{
	vec_each(one, &ledger->claims)
		if (one->row)
			account_of(ledger, one->row)->claimed_ns = 0;
	ledger->claims.len = 0;
}

void propose_from(struct ledger *ledger, const char *kind, char *text, double least_share)
{
	if (add_finding(ledger, kind, text, least_share)) {
		vec_each(one, &ledger->claims) {
			if (!one->row)
				continue;
			account_of(ledger, one->row)->promised_ns += one->ns;
			account_of(ledger, one->row)->spoken_for = true;
		}
	}
	drop_claims(ledger);
}

void propose(struct ledger *ledger, const char *kind, char *text)
{
	propose_from(ledger, kind, text, WORTHWHILE_SHARE);
}

void propose_for_guard(struct ledger *ledger, const char *kind, char *text)
{
	if (add_finding(ledger, kind, text, MIN_GUARD_SHARE))
		vec_each(one, &ledger->claims)
			account_of(ledger, one->row)->guards_ns += one->ns;
	drop_claims(ledger);
}

bool row_is(const struct row *row, const char *const *names)
{
	while (*names && strcmp(*names, row->syscall))
		names++;
	return *names;
}

double row_cpu_ns(const struct row *row)
{
	return or_zero(cpu_time_ns(row->sum_ns));
}

double row_part_ns(const struct row *row, enum part part)
{
	return or_zero(parts_find(&row->op_parts, part).sum_ns);
}

double row_errors(const struct row *row, const char *errno_name)
{
	vec_each(error, &row->errnos)
		if (!strcmp(error->name, errno_name))
			return fmin((double)error->count, (double)row->calls);
	return 0;
}

double count_calls(const struct ledger *ledger, const char *const *names)
{
	double calls = 0;

	vec_each(row, &ledger->result->rows)
		if (row_is(row, names))
			calls += (double)row->calls;
	return calls;
}

double count_successes(const struct ledger *ledger, const char *const *names)
{
	double calls = 0;

	/* A connect() that does not block succeeds later. */
	vec_each(row, &ledger->result->rows)
		if (row_is(row, names))
			calls += (double)row->calls - (double)row->errors -
				 (double)row->interrupted + row_errors(row, "EINPROGRESS");
	return fmax(0, calls);
}

struct pattern_sum sum_pattern(const struct ledger *ledger, enum pattern pattern)
{
	struct pattern_sum sum = { 0 };

	vec_each(row, &ledger->result->rows) {
		sum.calls += row->patterns[pattern].calls;
		sum.cpu_ns += row->patterns[pattern].cpu_ns;
		sum.bytes += row->patterns[pattern].bytes;
	}
	return sum;
}
