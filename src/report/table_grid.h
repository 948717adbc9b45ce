/* The grid in the middle of the table format: a line for each call. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "report/format.h"
#include "report/paragraph.h"

/* The marks that a grid used, so that the legend explains those and no others. */
struct grid_marks {
	bool estimated; /* ~ on a count */
	bool rough;	/* ~ on a mean */
	bool summed;	/* * */
	bool at_least;	/* > */
	bool missing;	/* - */
	bool all_split; /* it has no column `unsplit` */
	bool bars;	/* they take the place of `ovhd` */
};

/* Prints the headings and the first `shown` rows, of which there must be at least one. */
struct grid_marks grid_print(FILE *out, const struct result *result, size_t shown,
			     const struct report_style *style);

/* One line that explains a brief grid's columns, colours and marks. */
void grid_print_key(FILE *out, struct grid_marks marks, bool colour);

/* As safe text of at most `room` bytes. It keeps the end, which for a path says the most. */
char *grid_shortened(const char *name, size_t room);

/* The call and its group, as safe text that fits a line. The caller frees it. */
char *grid_row_label(const struct row *row);

/* Likewise, within `width` columns, which are at least 50. */
char *grid_narrow_label(const struct row *row, size_t width);

/* Whether such a label is sure to fit in so many columns. */
bool grid_label_fits(const char *label, int width);

#define ITEMS_INDENT 14

/*
 * Begins a paragraph about a row, under its name. As in the grid, a long name gets a line to
 * itself. The caller frees `*label` once the paragraph has ended.
 */
struct paragraph grid_begin_items(FILE *out, const struct row *row, char **label);
