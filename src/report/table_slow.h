/* The lines of the table format about the longest calls. */
#pragma once

#include "report/format.h"

/* The percentiles of the first `shown` rows, if they are sorted by one. */
void print_tails(FILE *out, const struct result *result, size_t shown, enum sort_key sort);

/* The single calls, if any were asked for. */
void print_slow_calls(FILE *out, const struct result *result, const struct report_style *style);
