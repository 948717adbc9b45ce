/* The rows' records, which the kernel adds to while we read them through a mapping. */
#pragma once

#include "model/tally.h"
#include "capture/core/loader.h"

/* What an interval has seen of a row. */
enum row_use {
	ROW_IDLE,
	ROW_HELD,  /* something in the kernel will add to it, such as a request in flight */
	ROW_NAMED, /* by a sample or another event */
	ROW_TALLIED,
};

struct sums {
	struct loader *loader;
	uint32_t shared_capacity; /* each CPU's private records follow so many shared ones */
	uint32_t count;
	struct record *records;
	struct seen *seen; /* one beside each record */
	uint8_t *uses;	   /* an enum row_use for each shared record */
	struct row_table *table;
};

/* Sizes the maps for rows without groups, before the programs are loaded. */
void sums_prepare(struct sums *sums, struct loader *loader);

/* Sizes them again, for so many rows of groups. */
void sums_set_size(struct sums *sums, uint32_t grouped_rows);

/* Returns 0, or a negative errno with `err` filled. The caller calls sums_close() in any case. */
int sums_open(struct sums *sums, struct error *err);
void sums_close(struct sums *sums);

/* The record in use after `index`, or 0. Touching the others would make their pages resident. */
uint32_t sums_next(const struct sums *sums, uint32_t index);

#define for_each_record(index, sums) for (uint32_t index = 0; ((index) = sums_next(sums, index));)

/* Whether a record has been added to since it was last taken. */
bool sums_have_grown(const struct sums *sums, uint32_t index);

/* Says that evidence of this interval names this row, which may be NO_ROW. */
void sums_name_row(struct sums *sums, uint32_t row);

/* Says that this record's row must not be freed in this interval. */
void sums_hold_record(struct sums *sums, uint32_t index);

/*
 * Gives a tally, without a name, for each of the target's rows that has been added to or named
 * since the last time. They ascend by row. `uses` then tells of this interval, until
 * sums_forget_uses().
 */
void sums_take(struct sums *sums, tally_list *tallies);
void sums_forget_uses(struct sums *sums);

/* The tally of one call that this thread made under loader_count_self(). It has no lists. */
struct tally sums_take_own(struct sums *sums, long nr);

/* After a burst, a row's next timed call may be hundreds of calls away. This brings it forward. */
void sums_time_rare_rows(struct sums *sums);

/* For calibration: times every call, where one in N of a hot row would do. */
void sums_time_every_call(struct sums *sums, bool every);

/* Gives a sum that the programs add to atomically, and leaves 0. */
// NOLINTNEXTLINE(readability-non-const-parameter): the check does not see the atomic write
static inline uint64_t take(__u64 *sum)
{
	return *sum ? __atomic_exchange_n(sum, 0, __ATOMIC_RELAXED) : 0;
}

/* Gives how far a sum that we may not clear has grown past `seen`, and updates that. */
static inline uint64_t take_unseen(const __u64 *sum, uint64_t *seen)
{
	uint64_t before = *seen;

	*seen = __atomic_load_n(sum, __ATOMIC_RELAXED);
	return *seen - before;
}
