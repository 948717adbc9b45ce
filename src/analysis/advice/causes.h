/*
 * The table of causes, which is all that advice knows. docs/advice.md is made from it, and
 * CONTRIBUTING.md says how to add one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/programs.h"

struct ledger;

/* A cure for a target that runs this program. */
struct hint {
	enum program program;
	const char *cure;
};

/* The first that applies is given. */
#define HINTS(...) ((const struct hint[]){ __VA_ARGS__, { PROGRAM_NONE } })

/* A kind can have several rows, with the more particular first. */
struct cause {
	const char *kind;

	/*
	 * The signs of a waste of CPU time. It is the time of these calls, or of any, narrowed by
	 * at most one of the next three. Names are those of the JSON.
	 */
	const char *const *calls;
	const char *const *functions; /* patterns, for any frame of a sample */
	const char *error;
	const char *pattern;
	const char *file;    /* with `pattern`: only where it is mostly about this file */
	double share_of_row; /* a row counts only if that is so much of its time */
	double least_calls;  /* 0 for MIN_CALLS */
	double least_share;  /* of the target's CPU time; 0 for WORTHWHILE_SHARE */

	/* The signs of a stall: its reason, and what it waits for. */
	const char *reason;
	const char *awaited;
	bool by_outsider; /* mostly a task outside the target ended it */

	/* For a cause that needs more than those. It may use them. */
	void (*judge)(struct ledger *ledger);

	/*
	 * In the first two, `{word}` stands for evidence, and text in square brackets is left out
	 * unless all its words are known. The signs alone give `calls`, `call`, `each`, `file`
	 * and `task`.
	 */
	const char *sentence;
	const char *cure; /* without its full stop */
	const struct hint *hints;

	/* These are for the catalogue. */
	const char *symptom;
	const char *saving; /* NULL for the time that the signs choose */
};

/* An earlier row has the first claim on a call's time. */
extern const struct cause causes[];
extern const size_t cause_count;

#define for_each_cause(cause)                                                                      \
	for (const struct cause *(cause) = causes; (cause) < causes + cause_count; (cause)++)
