/* What the call windows of --light saw. src/analysis/light/README.md has the terms. */
#pragma once

#include "bpf/terms.h"

struct stratum_tally {
	double calls; /* in windows */
	double on_cpu_ns;
	double queued_ns; /* runnable, and waiting for a CPU */
	double sleeps;
	double switches;      /* in windows */
	double file_calls[2]; /* reads and writes, by the kernel's own count */
	double minor_faults;  /* in calls and outside them; only scans count these */
};

struct window {
	double open_ns;
	double edges_ns; /* attaching and detaching: calls are slower then, and are not counted */
	struct stratum_tally strata[STRATA];
};

/* Sums over the windows of one interval. */
struct window_sums {
	double count;
	double open_ns;
	double open_squares; /* of each window's length */
	double edges_ns;
	struct stratum_tally all;
	struct stratum_tally strata[STRATA];
};

/*
 * The sums that a ratio estimator needs of an auxiliary variable x, such as CPU time, over the
 * windows. `products` is the sum of x times the window's calls.
 */
struct measure {
	double sum;
	double squares;
	double products; /* with the other */
};

/* How one row's calls spread over the strata, and over the windows. */
struct window_calls {
	double strata[STRATA];
	double squares;		      /* of each window's calls */
	double time_products;	      /* of those and the window's length */
	struct measure cpu;	      /* this and the next are of the row's strata */
	struct measure file_calls[2]; /* reads, then writes */
};

void measure_add(struct measure *measure, double amount, double other);

/* Adds `factor` times a stratum's counters to `sum`. */
void stratum_add(struct stratum_tally *sum, const struct stratum_tally *stratum, double factor);

void window_sums_add(struct window_sums *sums, const struct window *window);

/* `row->strata` and `sums` must already hold this window's part. */
void window_calls_add(struct window_calls *row, const struct window_sums *sums,
		      const struct window *window, double calls);
