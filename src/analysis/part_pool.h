/* Parts for a call whose samples are spread over many rows, such as one for each of its files. */
#pragma once

#include "analysis/samples.h"

/*
 * Rows of one call and one kind of file that have too few samples for parts of their own pool their
 * samples, and each takes its share by its calls. The parts of such a row are then a guess, but
 * those of the call's sum are not.
 */
void pool_parts(const tally_list *tallies, struct sample_counts *counts);
