/* The bottlenecks in words, in the table and on the page. */
#pragma once

#include "report/format.h"

/* The sentence on the busiest, or NULL if none is worth telling. The caller frees it. */
char *bottleneck_sentence(const struct result *result);

/* These print nothing if none is. */
void print_bottlenecks(FILE *out, const struct result *result, bool brief);
void page_bottlenecks(FILE *out, const struct result *result);
