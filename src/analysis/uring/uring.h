/* From the tallies and samples of io_uring's requests to their rows. */
#pragma once

#include "analysis/split.h"

/* The rows of RING_CALL, whether or not -e shows them. */
struct ring_calls {
	double calls;
	double cpu_ns;
	double fixed_ns; /* of that, `entry` and `dispatch` */
	double ci95_ns;	 /* of cpu_ns */
	bool refused;	 /* io_uring_setup failed with EPERM */
};

/* Adds a row of any call. */
void ring_calls_add(struct ring_calls *ring, const struct row *row);

/* Fills `result->uring`, or notes why it cannot. The result has its `cpu_ns`. */
void add_requests(const struct evidence *evidence, const struct context *context,
		  const struct ring_calls *ring, struct result *result);
