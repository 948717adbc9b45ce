/* Whether two sets of runs differ by more than runs differ among themselves. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

typedef VEC(double) value_list;

/* The value that Student's t exceeds with the chance `tail`, which is below a half. */
double student_t(double tail, double degrees);

struct shift {
	int direction;	   /* 1 for up and -1 for down, if beyond the spread; otherwise 0 */
	double error;	   /* the least growth that is beyond the spread, as a share */
	double ratio;	   /* of the new mean to the old, without the runs set aside */
	bool set_aside[2]; /* whether the old side, and the new, had a stray run */
};

/*
 * Welch's test of a value for each run. `tail` is the chance of each false direction. Each side
 * needs a run, and one of them two: a side with one is taken to spread as the other does.
 * It sorts the lists.
 */
struct shift spread_compare(value_list *before, value_list *after, double tail);
