/* Counting an interval's samples by their row and their place. */
#pragma once

#include "model/evidence.h"

struct function_samples {
	const char *function; /* the evidence owns it */
	uint64_t samples;
};

struct row_samples {
	uint64_t in[COL_UNSPLIT + 1];
	VEC(struct function_samples) op_functions;
};

struct target_samples {
	uint64_t in[CPU_PART_COUNT];
	uint64_t rowless; /* of those in calls, the ones in the entry code of no known call */
	double on_cpu_ns; /* the time that they were drawn from */
	double run_ns;	  /* of that, what our program took for them */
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
uint64_t row_samples_inside(const struct row_samples *samples);
uint64_t target_samples_total(const struct target_samples *samples);
