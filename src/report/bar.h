/* A row's CPU time as a bar of character cells, for the brief table and for `top`. */
#pragma once

#include "model/row.h"

struct bar {
	int cells[COL_WAIT]; /* for each column of CPU time */
};

/* `width` cells stand for `longest_ns`. The cells of all columns add up to the rounded whole. */
struct bar bar_of(const struct row *row, double longest_ns, int width);

/* The terminal's number, from 0 to 7, for the colour of a column. */
int bar_colour(enum column column);
