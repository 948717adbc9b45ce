/* Correcting counts for the calls and requests at which the kernel skipped our programs. */
#pragma once

#include "model/evidence.h"

bool any_skips(const struct skip_evidence *skips);

/* How many of the target's calls and requests the tallies lack, in whole or in part. */
uint64_t skips_lost(const struct skip_evidence *skips);

/*
 * Scales up the counts in `tallies`, and widens their intervals. They are a copy of the evidence's,
 * or estimates made from those.
 */
void correct_for_skips(const struct evidence *evidence, tally_list *tallies);
