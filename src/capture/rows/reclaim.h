/*
 * Takes back the records and labels of idle rows, so that the table has room for new ones.
 */
#pragma once

#include "capture/core/sums.h"
#include "capture/rows/labels.h"

/*
 * An interval may take this share of the free rows. A row is held for three intervals at least, so
 * a flood that took them all would leave none for the next two.
 */
#define ROOM_SHARE 0.75
#define RESERVED_RECORDS 2048 /* never part of that share: see bpf/groups/heavy.h */
#define RECLAIMED_RECORDS ((uint32_t)(GROUPED_RECORDS / ROOM_SHARE) + RESERVED_RECORDS)

/* All zeros is one that has yet to run. */
struct reclaimer {
	uint8_t *stages; /* one for each shared record */
};

/* Before the programs are loaded, once the table has its size. */
void reclaim_prepare(struct sums *sums);

/* Call it after sums_take(), once an interval. It needs reclaim_prepare(). */
void reclaim_idle_rows(struct reclaimer *reclaimer, struct sums *sums, struct labels *labels);

void reclaimer_free(struct reclaimer *reclaimer);
