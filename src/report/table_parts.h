/* The lines of the table format that say what `op` is made of. */
#pragma once

#include <stdio.h>

#include "model/result.h"

/* A line for the whole target, and one for each large row among the first `shown`. */
void print_op_parts(FILE *out, const struct result *result, size_t shown);

/* The parts of one row that has them, under its name. */
void print_row_parts(FILE *out, const struct row *row);
