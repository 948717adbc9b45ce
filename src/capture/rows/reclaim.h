/* Taking back the records and labels of idle rows, so that a trace with intervals never fills up.
 */
#pragma once

#include "capture/core/sums.h"

/* All zeros is one that has yet to run. */
struct reclaimer {
	uint8_t *stages; /* one for each shared record */
};

/* Enlarges the table for it, after sums_prepare() and before the programs are loaded. */
void reclaim_prepare(struct sums *sums);

/* Call it after sums_take() and sums_name_row(), once an interval. It needs reclaim_prepare(). */
void reclaim_idle_rows(struct reclaimer *reclaimer, struct sums *sums);

void reclaimer_free(struct reclaimer *reclaimer);
