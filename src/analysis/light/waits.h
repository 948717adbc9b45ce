/* From what the scans and the scheduler windows of --light saw to each row's wait. */
#pragma once

#include "analysis/thread_time.h"

/* Sets `wait_ns`, `runq_ns`, `throttled_ns` and the errors of tallies that ascend by row. */
void estimate_waits(const struct scan_evidence *scan, tally_list *tallies);

/* Likewise for the time that no row holds. */
struct outside_time estimate_outside(const struct scan_evidence *scan);
