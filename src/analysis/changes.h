/* What the page of a comparison draws: the lines that matter, and the differential stacks. */
#pragma once

#include "analysis/gate.h"

/* What a line is of. The columns come first, under their own numbers, and then their parts. */
enum {
	LINE_PARTS = COL_COUNT,
	LINE_REASONS = LINE_PARTS + PART_COUNT,
	LINE_CALLS = LINE_REASONS + REASON_COUNT,
	LINE_CPU,
	LINE_OUTSIDE /* a stall in no call, per unit of work */
};

/* One figure of one row, on both sides. */
struct compared_line {
	const void *row; /* the same for all lines of a row; NULL for all calls together */
	char *call;
	char *figure;
	int line;      /* a column, or one of the above */
	double before; /* for LINE_CALLS and LINE_CPU per unit of work, and else per call */
	double after;
	int direction; /* of a change beyond the error, or 0 */
	double error_percent;
};

typedef VEC(struct compared_line) compared_list; /* a row's lines follow one another */

/* The caller releases it with changes_free(). */
struct changes *find_changes(const struct sides *sides, const struct diff_request *request,
			     const compared_list *lines);
