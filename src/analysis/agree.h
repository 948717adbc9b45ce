/* Whether an engine's figures agree with rungs that were timed without it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/result.h"
#include "model/rungs.h"

/* What can be compared: a column, or several that a reference cannot tell apart. */
enum span {
	SPAN_ENTRY,
	SPAN_DISPATCH,
	SPAN_VFS,
	SPAN_DISPATCH_VFS,
	SPAN_OP,
	SPAN_TOTAL, /* of CPU time: a wait is no part of any rung */
	SPAN_COUNT,
};

extern const char *const span_names[SPAN_COUNT];

enum reference {
	REFERENCE_MODULE,
	REFERENCE_LADDER,
};

/* NAN in both if it was not measured. */
struct figure {
	double ns;
	double ci95_ns; /* half the width of its interval */
};

/* From the best to the worst. */
enum verdict {
	VERDICT_OK,
	VERDICT_INCONCLUSIVE,
	VERDICT_MISMATCH,
	VERDICT_COUNT,
};

extern const char *const verdict_names[VERDICT_COUNT];

#define MISMATCH_PERCENT 20

bool agree_compares(enum reference reference, enum span span);

/*
 * The median over `count` rounds, of which there is at least one. The interval reaches to the
 * furthest of them but the most extreme tenth, and adds what the rungs cannot tell however steady.
 */
struct figure agree_reference(enum reference reference, enum span span, const struct rungs *rounds,
			      size_t count);

/* What a trace says. Time that it left `unsplit` widens the columns to which it may belong. */
struct figure agree_traced(const struct row *row, enum span span);

/*
 * The median of `count` figures, which is odd, with the narrowest of their intervals. It sorts
 * them; a missing one counts as the largest.
 */
struct figure agree_middle(struct figure *figures, size_t count);

/*
 * A mismatch is a difference beyond MISMATCH_PERCENT of the reference, with intervals that do not
 * meet. Short of that, a missing figure or an interval wider than its figure is inconclusive.
 */
enum verdict agree_verdict(struct figure reference, struct figure traced);
