/* Putting each second of each thread in its place. */
#pragma once

#include "analysis/waits.h"

/* The time that no row holds, as it was counted or estimated. */
struct outside_time {
	struct tally tally; /* of ROW_OUTSIDE; only its waits are set */
	double lifetime_ns;
	double displaced_ns;
};

struct outside_time counted_outside(const struct outside_evidence *outside);

/* `tallies` are all the evidence's, with their waits estimated if need be. */
void add_thread_time(const struct evidence *evidence, const struct sleep_index *sleeps,
		     const tally_list *tallies, struct outside_time outside,
		     struct thread_time *time);
