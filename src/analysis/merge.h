/* Adding up the results of successive intervals or runs. */
#pragma once

#include "model/result.h"

/*
 * Adds `part` to `whole`, which may be all zeros, and frees `part`. Rows end up in no useful order.
 * Intervals are averaged and not narrowed, since much of a calibration's error is in every part.
 * A column that only some parts split stays partly in `unsplit`, and its interval covers that.
 */
void result_merge(struct result *whole, struct result *part);

/* Adds the figures of `part` to those of `whole`, which keeps its call and its group. */
void row_merge(struct row *whole, const struct row *part);
void request_merge(struct request_row *whole, const struct request_row *part);

/* What merging needs to know of the owner of a list of parts. */
struct parted {
	const part_list *parts;
	double count; /* of its calls or requests */
	double op_ns;
};

/*
 * Replaces `merged` with the sum of both. The `op` of a row with too few samples goes to `other`:
 * sharing it out would be a guess, and could make a counter fall.
 */
void merge_parts(part_list *merged, struct parted whole, struct parted part);
