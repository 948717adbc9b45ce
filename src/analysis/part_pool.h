/* Parts for a call whose samples are spread over many rows, such as one for each of its files. */
#pragma once

#include "analysis/samples.h"

/*
 * Gives the rows of each call that have too few samples for parts a share of all that those rows
 * have. The parts of such a row are then a guess, but those of the call's sum are not.
 */
void pool_parts(const tally_list *tallies, struct sample_counts *counts);
