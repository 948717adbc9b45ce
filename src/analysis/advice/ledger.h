/*
 * Keeps account of the time that findings have promised, so that none is promised twice. A rule
 * claims time from rows, and then proposes a finding, which saves the sum of those claims.
 */
#pragma once

#include "analysis/advice/wording.h"

#define MIN_CALLS 1000 /* fewer are no habit */
#define BATCH 32.0     /* of calls or requests, that a saving assumes */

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
	double cpu_ns;		   /* the target's, of which shares are taken */
	struct account *accounts;  /* one for each row */
	const struct cause *cause; /* that is being judged */
	VEC(struct claim) claims;  /* this and the next are for the next finding */
	word_list words;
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

/* Gives the next finding a word of its sentences. The others do so for common ones, if they are
 * known. */
void say(struct ledger *ledger, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void say_text(struct ledger *ledger, const char *key, const char *text);
void say_time(struct ledger *ledger, const char *key, double ns);
void say_share(struct ledger *ledger, const char *key, double share);

/* `file` is the name that leads among the signs of this kind, in these calls or for NULL in any. */
void say_file(struct ledger *ledger, const char *sign_kind, const char *const *calls);

/* Adds a finding with those words, and forgets them. `syscall` may be NULL. */
struct advice *add_finding(struct ledger *ledger, const char *syscall);

/* Forgets the claims and the words. */
void withdraw(struct ledger *ledger);

/* Adds a finding if the claims are worth it, and else withdraws. */
void propose(struct ledger *ledger);

/* Likewise for a guard, which leaves its rows open to other rules. */
void propose_for_guard(struct ledger *ledger);

/* Whether an earlier row of the cause's kind has given a finding. */
bool kind_is_found(const struct ledger *ledger);

/* ---- Sums over a result's rows, in every ABI and group ---- */

extern const char *const *const polling_calls;

bool row_is(const struct row *row, const char *const *names); /* any row is one of NULL */
double row_cpu_ns(const struct row *row);
double row_part_ns(const struct row *row, enum part part); /* 0 if it was not measured */
double row_errors(const struct row *row, const char *errno_name);

/* What this many of a row's failures cost. NAN if none was timed. */
double failures_ns(const struct row *row, double count);

double count_calls(const struct ledger *ledger, const char *const *names);
double count_successes(const struct ledger *ledger, const char *const *names);
struct pattern_sum sum_pattern(const struct ledger *ledger, enum pattern pattern);
