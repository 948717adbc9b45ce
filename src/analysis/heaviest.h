/*
 * Keeping the rows that matter, however many names come and go. A row weighs as much as its largest
 * share: of the CPU time, the waits, the stalls, the calls or the errors.
 */
#pragma once

#include "model/result.h"

#define MOST_KEPT_NAMES 32768 /* in a trace's result */

/*
 * Past `most` names, the lightest are folded into `(other)`. Under two keys half as many have
 * both, and the rest keep their value of the first. Near twice `most` rows, the lightest values of
 * the first key go with all their rows, so any that is named has its whole total. Rows end up in
 * no useful order.
 */
void result_keep_heaviest(struct result *result, size_t most);

/* The same, after result_merge(). */
void result_merge_heaviest(struct result *whole, struct result *part, size_t most);

/* Marks the rows that may have lost calls to `(other)`. */
void result_mark_partial(struct result *result);
