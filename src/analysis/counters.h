/* The running sums that a monitor scrapes. No figure of theirs falls, or moves to another row. */
#pragma once

#include "model/result.h"

/*
 * As result_merge(), but a row that has a name keeps it. Half of the `most` names go to the first
 * rows that come, the costliest first. The others are kept for rows that take 1% of a CPU in a
 * part, or a tenth of their owner's time.
 *
 * By unit, container or pod, a row without room keeps its owner and loses its call, for up to
 * `most` more rows. So each owner's total is right.
 */
void result_merge_counters(struct result *whole, struct result *part, size_t most);

/* Whether any row or rival is of a cgroup, so that result_retire() could have work. */
bool result_has_cgroups(const struct result *result);

/* Whether new owners are about to find no room. */
bool result_is_crowded(struct result *result, size_t most);

/* Frees the names of the rows and rivals whose cgroups or owners are not among these, if there are
 * any. */
void result_retire(struct result *whole, const group_list *present);
