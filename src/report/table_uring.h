/* The requests of io_uring in the table format. */
#pragma once

#include "report/format.h"

/* `500k requests, 31 for each io_uring_enter`, and so on. The caller frees it. */
char *uring_heading(const struct result *result);

/*
 * Prints nothing without requests. Of the first `most` rows, `detailed` also get parts and errors.
 */
void print_requests(FILE *out, const struct result *result, size_t most, size_t detailed,
		    bool colour);
