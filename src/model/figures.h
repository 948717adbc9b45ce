/*
 * The scalar figures of a kind of row. Saving, loading, merging, CSV and Prometheus all walk one
 * table of these, so a new figure is a field and a line in that table.
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum figure_type {
	FIGURE_COUNT,  /* a uint64_t */
	FIGURE_MARGIN, /* a double: half the width of a count's interval, and 0 if that is exact */
	FIGURE_SUM,    /* a double, which is NAN if it was not measured */
	FIGURE_MEAN,   /* likewise, but with decimals, and it does not add up */
};

struct figure_field {
	const char *key; /* in JSON; NULL ends a table */
	size_t offset;
	enum figure_type type;
	const char *metric; /* a counter of Prometheus, or NULL. Nanoseconds become its seconds */
	const char *help;
	const char *heading; /* in CSV, if that is not the key */
	size_t applies;	     /* the offset of a bool without which the figure is null, or 0 */
};

#define for_each_figure(field, table)                                                              \
	for (const struct figure_field *(field) = (table); (field)->key; (field)++)

/* The place of a field in a row. */
#define FIELD_OF(type, row, offset) (*(type *)((char *)(row) + (offset)))

/* For sums, to which a figure that was not measured adds nothing. */
static inline double or_zero(double figure)
{
	return isnan(figure) ? 0 : figure;
}

/* NAN only if both are. */
static inline double sum_known(double a, double b)
{
	return isnan(a) || isnan(b) ? fmax(a, b) : a + b;
}

/* NAN for null. Unless the row `is_counted`, so are its counts. It holds any count exactly. */
long double figure_value(const struct figure_field *field, const void *row, bool is_counted);

int figure_decimals(const struct figure_field *field);

/* Adds up all but the means. Margins add up in full, since part of each error is in all parts. */
void figures_add(const struct figure_field *table, void *whole, const void *part);
