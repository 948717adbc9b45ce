/* What changed between two results, and whether that is beyond their error. */
#pragma once

#include "model/request.h"
#include "model/sheet.h"

/*
 * The rows of both are in the order of row_compare_keys(). Fills `sheet`, which the caller frees,
 * and returns whether the gate of `request` is exceeded.
 */
bool diff_results(const struct result *before, const struct result *after,
		  const struct diff_request *request, struct sheet *sheet);
