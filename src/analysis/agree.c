#include "analysis/agree.h"

#include "analysis/stats.h"

#define NO_RUNG RUNG_COUNT

/*
 * Two floors for a reference's interval; neither changes a figure. A call between fences overlaps
 * with nothing, while in a loop it does, and the counter may move in steps: both are of the order
 * of the harness's own time. A median also leaves out the slow calls that a mean includes.
 */
#define HARNESS_ERROR 0.5
#define MEDIAN_ERROR 0.02

const char *const span_names[SPAN_COUNT] = {
	[SPAN_ENTRY] = "entry", [SPAN_DISPATCH] = "dispatch",
	[SPAN_VFS] = "vfs",	[SPAN_DISPATCH_VFS] = "dispatch+vfs",
	[SPAN_OP] = "op",	[SPAN_TOTAL] = "total",
};

const char *const verdict_names[VERDICT_COUNT] = {
	[VERDICT_OK] = "ok",
	[VERDICT_INCONCLUSIVE] = "inconclusive",
	[VERDICT_MISMATCH] = "mismatch",
};

static const struct {
	bool compared;
	enum rung outer, inner; /* the span is the first less the second */
	bool borrows_vfs;	/* it takes the `vfs` of /dev/null for that of the file */
} recipes[][SPAN_COUNT] = {
	[REFERENCE_MODULE] = {
		[SPAN_ENTRY] = { true, RUNG_USER, RUNG_DISPATCHER },
		[SPAN_DISPATCH] = { true, RUNG_DISPATCHER, RUNG_VFS },
		[SPAN_VFS] = { true, RUNG_VFS, RUNG_METHOD },
		[SPAN_OP] = { true, RUNG_METHOD, NO_RUNG },
		[SPAN_TOTAL] = { true, RUNG_USER, NO_RUNG },
	},
	[REFERENCE_LADDER] = {
		[SPAN_ENTRY] = { true, RUNG_UNKNOWN_CALL, NO_RUNG },
		[SPAN_DISPATCH_VFS] = { true, RUNG_DEV_NULL, RUNG_UNKNOWN_CALL, true },
		[SPAN_OP] = { true, RUNG_USER, RUNG_DEV_NULL, true },
		[SPAN_TOTAL] = { true, RUNG_USER, NO_RUNG },
	},
};

static const struct {
	enum column first, last;
} columns[SPAN_TOTAL] = {
	[SPAN_ENTRY] = { COL_ENTRY, COL_ENTRY }, [SPAN_DISPATCH] = { COL_DISPATCH, COL_DISPATCH },
	[SPAN_VFS] = { COL_VFS, COL_VFS },	 [SPAN_DISPATCH_VFS] = { COL_DISPATCH, COL_VFS },
	[SPAN_OP] = { COL_OP, COL_OP },
};

bool agree_compares(enum reference reference, enum span span)
{
	return recipes[reference][span].compared;
}

static double rung_ns(const struct rungs *round, enum rung rung)
{
	if (rung == NO_RUNG)
		return 0;
	/* An unknown number turns back just before the dispatcher: the same boundary. */
	if (rung == RUNG_DISPATCHER && isnan(round->at[rung].median_ns))
		return round->at[RUNG_USER].median_ns - round->at[RUNG_UNKNOWN_CALL].median_ns;
	return round->at[rung].median_ns;
}

static struct figure in_round(enum reference reference, enum span span, const struct rungs *round)
{
	double ns = rung_ns(round, recipes[reference][span].outer) -
		    rung_ns(round, recipes[reference][span].inner);
	double blur_ns = HARNESS_ERROR * round->at[RUNG_USER].harness_ns + MEDIAN_ERROR * fabs(ns);

	/* A read that moves data also notifies and accounts, which can double its `vfs`. */
	if (recipes[reference][span].borrows_vfs)
		blur_ns +=
			fabs(rung_ns(round, RUNG_DEV_NULL) - rung_ns(round, RUNG_BAD_DESCRIPTOR));
	return (struct figure){ ns, blur_ns };
}

struct figure agree_reference(enum reference reference, enum span span, const struct rungs *rounds,
			      size_t count)
{
	AUTO_FREE double *values = xcalloc(count, sizeof(*values));
	AUTO_FREE double *blurs = xcalloc(count, sizeof(*blurs));

	for (size_t i = 0; i < count; i++) {
		struct figure figure = in_round(reference, span, &rounds[i]);

		if (isnan(figure.ns))
			return (struct figure){ NAN, NAN };
		values[i] = figure.ns;
		blurs[i] = figure.ci95_ns;
	}

	/* The machine's speed drifts, so more rounds do not narrow this as they would a mean. */
	double middle = median(values, count);

	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - middle);
	sort_values(values, count);
	return (struct figure){ fmax(0, middle),
				values[count - 1 - count / 10] + median(blurs, count) };
}

struct figure agree_traced(const struct row *row, enum span span)
{
	struct figure figure = { 0, 0 };

	if (span == SPAN_TOTAL)
		return (struct figure){ cpu_time_ns(row->mean_ns), row->ci95_ns[COL_TOTAL] };
	for (enum column column = columns[span].first; column <= columns[span].last; column++) {
		figure.ns += row->mean_ns[column];
		figure.ci95_ns = hypot(figure.ci95_ns, row->ci95_ns[column]);
	}
	if (span != SPAN_ENTRY && !isnan(row->mean_ns[COL_UNSPLIT]))
		figure.ci95_ns += row->mean_ns[COL_UNSPLIT];
	return figure;
}

static int compare_figures(const void *left, const void *right)
{
	const struct figure *a = left, *b = right;

	return COMPARE(!!isnan(a->ns), !!isnan(b->ns)) ?: COMPARE(a->ns, b->ns);
}

struct figure agree_middle(struct figure *figures, size_t count)
{
	qsort(figures, count, sizeof(*figures), compare_figures);

	struct figure middle = figures[count / 2];

	/* An interrupt that the median leaves out still widens every interval of its trace. */
	for (size_t i = 0; i < count && !isnan(middle.ns); i++)
		middle.ci95_ns = fmin(middle.ci95_ns, figures[i].ci95_ns);
	return middle;
}

static bool is_sharp(struct figure figure)
{
	return 2 * figure.ci95_ns <= figure.ns;
}

enum verdict agree_verdict(struct figure reference, struct figure traced)
{
	double difference_ns = fabs(traced.ns - reference.ns);

	/* Every comparison with NAN is false, which leaves a missing figure inconclusive. */
	if (difference_ns > reference.ns * MISMATCH_PERCENT / 100 &&
	    difference_ns > reference.ci95_ns + traced.ci95_ns)
		return VERDICT_MISMATCH;
	return is_sharp(reference) && is_sharp(traced) ? VERDICT_OK : VERDICT_INCONCLUSIVE;
}
