/* The estimates of --light. src/analysis/light/README.md has the formulas. */
#pragma once

#include "analysis/samples.h"

/*
 * Fills `estimates` with a tally for the whole interval beside each of the evidence's, which hold
 * only what windows saw. Takes what windows cost out of the target's CPU time in `samples`, and
 * returns that cost.
 */
double light_estimate(const struct evidence *evidence, struct sample_counts *samples,
		      tally_list *estimates, note_list *notes);
