/* Parts for a call whose samples are spread over many rows, such as one for each of its files. */
#pragma once

#include "analysis/samples.h"
#include "model/result.h"

/*
 * Rows of one call and one kind of file that have too few samples for parts of their own pool their
 * samples, and each takes its share by its calls. The parts of such a row are then a guess, but
 * those of the call's sum are not. If those are still too few and it `borrows`, they take the parts
 * of all rows of that call and kind.
 */
void pool_parts(const tally_list *tallies, bool borrows, struct sample_counts *counts);

/*
 * Likewise for a result that was added up from brief intervals, of which only some had the samples
 * for a call. A part that a row is lent has an interval as wide as the part.
 */
void result_lend_parts(struct result *result);
