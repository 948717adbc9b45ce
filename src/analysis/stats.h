/* Small statistics: order statistics, and arithmetic on estimates with independent errors. */
#pragma once

#include <stddef.h>

#include "base/memory.h"
#include "model/calibration.h"

#define Z95 1.96 /* standard errors in half of a 95% interval */

void sort_values(double *values, size_t count);

/* Sorts `values`, of which there is at least one. */
double median(double *values, size_t count);

/*
 * The mean of sorted timings between their tenth and fiftieth percentiles. Noise only ever adds
 * time, so this is the undisturbed figure, and unlike a minimum it is finer than the clock's step.
 */
double undisturbed(const double *sorted, size_t count);

struct estimate estimate_sum(struct estimate a, struct estimate b);
struct estimate estimate_difference(struct estimate a, struct estimate b);
struct estimate estimate_product(struct estimate a, struct estimate b);
struct estimate estimate_ratio(struct estimate a, struct estimate b);
struct estimate estimate_scaled(struct estimate a, double factor);

/* Adds an independent error of this share of the value. */
struct estimate estimate_widened(struct estimate a, double relative);

/*
 * Two measurements of one thing, each weighted by its precision. Where they disagree by more than
 * their errors explain, the error grows to match. One whose value is NAN is left out.
 */
struct estimate estimate_combined(struct estimate a, struct estimate b);

/* Whether the two are more than four standard errors apart. */
bool estimates_contradict(struct estimate a, struct estimate b);

/* As estimate_combined(), but `doubted` is dropped if the two contradict each other. */
struct estimate estimate_unless_contradicted(struct estimate doubted, struct estimate trusted);

/* The share of `total` samples that `count` of them stand for. No count makes it certain. */
struct estimate sampled_share(double count, double total);
