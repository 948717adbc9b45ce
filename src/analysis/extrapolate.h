/* From the calls that the windows of --light saw to those of the whole period. */
#pragma once

#include "model/tally.h"

struct window {
	double open_ns;
	struct lane_tally lanes[LANE_COUNT];
};

/* What the windows of one period had in common. */
struct window_sums {
	double count;
	double open_ns;
	double open_squares; /* of each window's length */
	struct lane_tally all;
	struct lane_tally lanes[LANE_COUNT];

	/* For the caller to fill. */
	double period_ns;		     /* the windows and the gaps between them */
	struct lane_tally whole[LANE_COUNT]; /* likewise */
	double timed_calls;
	double samples;
	double tracer_samples;
	double sampling_between; /* the share of the CPU time between windows that samples took */
};

/* A quantity that a row's calls may keep step with, summed over the windows. */
struct measure {
	double sum;
	double squares;
	double products; /* with the calls */
};

/* How one row's calls spread over the lanes, and over the windows. */
struct window_calls {
	double lanes[LANE_COUNT];
	double squares;		      /* of each window's calls */
	double time_products;	      /* of those and its length */
	struct measure cpu;	      /* these are of the row's lanes */
	struct measure file_calls[2]; /* reads, then writes */
};

void window_sums_add(struct window_sums *sums, const struct window *window);

/* `row->lanes` already holds this window's part. */
void window_calls_add(struct window_calls *row, const struct window *window, double calls);

/* All that tracing cost the target while windows were open. */
double windows_cost_ns(const struct window_sums *windows, const struct calibration *calibration);

/* Scales a tally's counts up and sets their error. Its waits are whole already. */
void extrapolate(const struct window_sums *windows, const struct calibration *calibration,
		 const struct window_calls *row, struct tally *tally);
