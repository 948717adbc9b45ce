/* One figure over all the runs of one side of a comparison, and how it changed between sides. */
#pragma once

#include "analysis/spread.h"
#include "model/result.h"

/* A figure, and half the width of its 95% interval. */
struct amount {
	double value;
	double margin;
};

/* The totals that a result keeps for each run. */
enum run_total {
	RUN_ONE,
	RUN_DURATION,
	RUN_CALLS,
	RUN_CPU
};

/* What a result's figure is divided by, and the total with which that goes from run to run. */
struct divisor {
	double value;
	enum run_total follows;
};

/* All zeros is an empty one. */
struct series {
	struct amount sum;
	double divisor;
	value_list runs;
	bool shared_out; /* some of `runs` were worked out from their result's totals */
};

/*
 * Adds one result's figure, unless it is NAN. If -r made the result, the figure is shared out over
 * its runs in proportion to `follows`.
 */
void series_add(struct series *series, const struct result *result, struct amount amount,
		enum run_total follows, struct divisor divisor);

/* The sum over the divisor. NAN for an empty series. */
double series_value(const struct series *series);

struct change {
	double percent;
	double error_percent; /* the least growth that is beyond the error */
	int direction;	      /* 1 for up and -1 for down, if beyond the error; otherwise 0 */
	bool by_spread;	      /* the error is the spread between runs, and not their intervals */
	bool set_aside[2];    /* a stray run of the old side, or the new, is not in `percent` */
};

/* For a total, of which each run's own value is known. `tail` is as for spread_compare(). */
struct change series_compare_totals(struct series *before, struct series *after, double tail);

/* For a row's figure. A spread that was only shared out must agree with the intervals. */
struct change series_compare_rows(struct series *before, struct series *after);

void series_free(struct series *series);
