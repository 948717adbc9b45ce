/* From the exact sums of a row's wait, and samples of its sleeps, to its reasons and wakers. */
#pragma once

#include "model/evidence.h"

/* The sleeps that were drawn by chance from all rows of one call. */
struct sleep_pool {
	const char *syscall;
	double drawn_ns[REASON_COUNT];
};

struct sleep_index {
	const struct sleep_evidence *sleeps;
	bool estimated; /* so are the sums, and most wakings were not watched */
	VEC(struct sleep_pool) pools;
};

/* It points into the evidence. The caller frees it. */
struct sleep_index sleep_index_make(const struct evidence *evidence);
void sleep_index_free(struct sleep_index *index);

/* Fills `runq_ns` and `waits` of a row that has its counts. */
void split_wait(const struct sleep_index *index, const struct tally *tally, struct row *row);

/* Fills the parts and the wakers alone. */
void split_reasons(const struct sleep_index *index, const struct tally *tally, struct waits *waits);
