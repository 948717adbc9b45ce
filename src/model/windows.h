/* What the windows of --light saw. Threads share LANE_COUNT sets of counters, called lanes. */
#pragma once

#include "bpf/terms.h"

struct lane_tally {
	double calls; /* in windows */
	double on_cpu_ns;
	double queued_ns; /* runnable, and waiting for a CPU */
	double sleeps;
	double switches;      /* in windows */
	double file_calls[2]; /* reads and writes, by the kernel's own count */
};

struct window {
	double open_ns;
	double edges_ns; /* attaching and detaching: calls are slower then, and are not counted */
	struct lane_tally lanes[LANE_COUNT];
};

/* Sums over the windows of one interval. */
struct window_sums {
	double count;
	double open_ns;
	double open_squares; /* of each window's length */
	double edges_ns;
	struct lane_tally all;
	struct lane_tally lanes[LANE_COUNT];
	struct lane_tally whole[LANE_COUNT]; /* by the census: in windows and between them */
};

/* A quantity that another, such as a row's calls, may keep step with, summed over the windows. */
struct measure {
	double sum;
	double squares;
	double products; /* with the other */
};

/* How one row's calls spread over the lanes, and over the windows. */
struct window_calls {
	double lanes[LANE_COUNT];
	double squares;		      /* of each window's calls */
	double time_products;	      /* of those and the window's length */
	struct measure cpu;	      /* this and the next are of the row's lanes */
	struct measure file_calls[2]; /* reads, then writes */
};

void measure_add(struct measure *measure, double amount, double other);

/* Adds `factor` times a lane's counters to `sum`. */
void lane_add(struct lane_tally *sum, const struct lane_tally *lane, double factor);

void window_sums_add(struct window_sums *sums, const struct window *window);

/* `row->lanes` and `sums` must already hold this window's part. */
void window_calls_add(struct window_calls *row, const struct window_sums *sums,
		      const struct window *window, double calls);
