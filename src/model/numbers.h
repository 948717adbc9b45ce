/*
 * Figures for people to read. Each is ASCII, `-` for NAN, and rounded to fit five columns. The
 * text is returned by value: `printf("%s", number_duration(ns).text)`.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/result.h"

/* A figure is rough when half the width of its interval exceeds this much of it. */
#define ROUGH_PERCENT 25

static inline bool is_rough(double figure, double ci95)
{
	return ci95 > figure * ROUGH_PERCENT / 100;
}

struct number {
	char text[24];
};

/* `0`, `5.0ns`, `37ns`, `1.2us`, `450ms`, `3600s`, `2.8h` */
struct number number_duration(double ns);

/* Exact up to `99999`, then `100k`, `1.23M`, `12.4G`. */
struct number number_count(uint64_t count);

/* Likewise, but an estimate takes a sixth column for its mark: `~512`, `~1.23M`. */
struct number number_marked_count(uint64_t count, bool estimated);

/* One of a row's counts, with its mark, or `-` if they were not measured. `12+` is at least 12. */
struct number number_row_count(uint64_t count, const struct row *row, const struct result *result);

/* Of a fraction of 1: `0%`, `0.3%`, `46%`, `250%` */
struct number number_percent(double share);

/* Likewise, for a share that is not known to a decimal: `0%`, `3%`, `46%` */
struct number number_whole_percent(double share);
