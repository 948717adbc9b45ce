/* From the evidence for a row to its figures: the correction, the columns and their intervals. */
#pragma once

#include "analysis/budget.h"
#include "model/calls.h"

/* What all rows of one result share. */
struct context {
	const struct calibration *calibration;
	const struct target_samples *target;
	const text_list *probed_families;
	struct budget budget;
	double preemptions;	  /* switches to the target that ended no wait in a call */
	double fault_switches;	  /* those in major faults, which are not among them */
	double workers_waking_ns; /* our cost, where io_uring's threads woke the target's */
	bool seccomp;
	double entry_samples;	/* of all rows */
	double calls;		/* likewise */
	bool estimated;		/* the counts are, and samples name no returning call */
	double estimated_calls; /* of all rows, if so */
};

/* The time that so many samples stand for, with our disturbance taken out. NAN without any. */
struct estimate sampled_ns(const struct context *context, double count);

/* Fills a row that result_add_row() has just made. */
void split_row(const struct context *context, const struct tally *measured,
	       const struct row_samples *counted, struct row *row);
