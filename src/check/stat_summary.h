/*
 * What `stat` concludes: whether our figures add up to perf's, and where they cannot be compared.
 */
#pragma once

#include "model/calibration.h"
#include "model/sheet.h"

/* Means over the repeats. What was not measured is NAN, as is the error of one repeat. */
struct stat_means {
	unsigned int repeats;
	bool command;

	/* perf's */
	struct estimate task_clock_ns;
	double user_ns;
	double system_ns;
	double ticks; /* by which the kernel told those two apart, in one repeat */

	/* ours */
	struct estimate cpu_ns;
	double calls_ns;
	double kernel_ns; /* calls, page faults, interrupts and the rest */
	double ends_ns;	  /* one execve and one exit_group */
};

/* Adds the facts and the sentences under the table. */
void stat_summarise(struct sheet *sheet, const struct stat_means *means);
