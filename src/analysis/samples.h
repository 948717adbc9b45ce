/*
 * Counting an interval's samples by their row and their place. Where they came at several rates,
 * the counts are weighted, and add up to the number of equal samples that would be as precise.
 */
#pragma once

#include "model/evidence.h"

#define SAMPLES_TO_SPLIT 12 /* inside a call; with fewer, the machine's usual layers stand in */

struct function_samples {
	const char *function; /* the evidence owns it */
	double samples;
};

struct row_samples {
	double in[COL_UNSPLIT + 1];
	double late;		    /* in `op` after sys_exit; these are not in `in` */
	double on_requests;	    /* like the target's, inside the call; these are not in `in` */
	double in_part[PART_COUNT]; /* those in `op`, and the late ones */
	double pooled; /* if those are a share of several rows', how many the rows had */
	double in_guard[GUARD_COUNT]; /* in any column */
	VEC(struct function_samples) op_functions;
};

struct target_samples {
	double in[CPU_PART_COUNT];
	double rowless;	    /* of those in calls, the ones in the entry code of no known call */
	double on_requests; /* of those in CPU_TRACER, the ones in the programs on io_uring */
	double on_faults;   /* likewise, the ones in counting page faults */
	double taken;	    /* how many there really were */
	double unit;	    /* the count for a stack's weight of 1 */
	double on_cpu_ns;   /* the time that they were drawn from */
	double fault_exits; /* of in[CPU_FAULTS], those that have only a stack of user code */
	double run_ns;	    /* of that, what our program took for them */
	double period_ns; /* the mean time between them, as asked of the kernel; NAN if none were */
};

struct sample_counts {
	struct target_samples target;
	struct target_samples in_windows; /* these are in no other count */
	VEC(struct row_samples) rows;	  /* one for each of the evidence's tallies */
};

/* Fills `counts`, which must be all zeros. The caller frees it. */
void count_samples(const struct evidence *evidence, struct sample_counts *counts);
void sample_counts_free(struct sample_counts *counts);

/* The samples of a row, without those in `entry`. */
double row_samples_inside(const struct row_samples *samples);
double row_samples_in_parts(const struct row_samples *samples);
double target_samples_total(const struct target_samples *samples);
