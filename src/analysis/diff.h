/* What changed between two sets of results, and whether that is beyond their error. */
#pragma once

#include "analysis/gate.h"

/*
 * The rows of every result are in the order of row_compare_keys(), and each result has some of the
 * request's unit. Fills `sheet`, which the caller frees.
 */
struct verdict diff_results(const struct sides *sides, const struct diff_request *request,
			    struct sheet *sheet);
