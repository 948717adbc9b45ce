/*
 * Keeps account of the time that findings have promised, so that none is promised twice. A rule
 * claims time from rows, and then proposes a finding, which saves the sum of those claims.
 */
#pragma once

#include "model/result.h"

#define MIN_CALLS 1000 /* fewer are no habit */

struct account {
	double guards_ns;   /* promised by findings about guards, which touch all of its calls */
	double promised_ns; /* by the others */
	double claimed_ns;  /* for the next finding */
	bool spoken_for;    /* the rules that judge a row as a whole leave it alone */
};

struct claim {
	const struct row *row; /* NULL for time outside calls */
	double ns;
};

struct ledger {
	struct result *result;
	double cpu_ns;		  /* the target's, of which shares are taken */
	struct account *accounts; /* one for each row */
	VEC(struct claim) claims; /* for the next finding */
};

/* The caller frees it. */
struct ledger ledger_open(struct result *result);
void ledger_free(struct ledger *ledger);

struct account *account_of(const struct ledger *ledger, const struct row *row);

/* Claims time for the next finding, as far as the row has any left. NAN counts as none. */
void claim(struct ledger *ledger, const struct row *row, double ns);

/* Claims the whole time of some of a row's calls, less their share of what guards were promised. */
void claim_whole(struct ledger *ledger, const struct row *row, double ns);

/* Claims `calls` calls of these names, or all that there are, at their mean cost. */
void claim_calls(struct ledger *ledger, const char *const *names, double calls);

/* Claims the calls that fit a pattern, in every row. */
void claim_pattern(struct ledger *ledger, enum pattern pattern);

/* Adds a finding if the claims are worth it, and else drops them. It takes over `text`. */
void propose(struct ledger *ledger, const char *kind, char *text);

/* Likewise, if they are this share of the CPU time or more. */
void propose_from(struct ledger *ledger, const char *kind, char *text, double least_share);

/* Likewise for a guard, which must be a larger share, and leaves its rows open to other rules. */
void propose_for_guard(struct ledger *ledger, const char *kind, char *text);

/* ---- Sums over a result's rows, in every ABI and group ---- */

extern const char *const *const polling_calls;

bool row_is(const struct row *row, const char *const *names);
double row_cpu_ns(const struct row *row);
double row_part_ns(const struct row *row, enum part part); /* 0 if it was not measured */
double row_errors(const struct row *row, const char *errno_name);

double count_calls(const struct ledger *ledger, const char *const *names);
double count_successes(const struct ledger *ledger, const char *const *names);
struct pattern_sum sum_pattern(const struct ledger *ledger, enum pattern pattern);
