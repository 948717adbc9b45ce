/* From the lines of a comparison to those worth drawing, and to a differential flame graph. */
#pragma once

#include "analysis/gate.h"

/* Sets `sheet->changes`, without its names. diff_results() has filled the sheet's rows. */
void find_changes(const struct sides *sides, const struct diff_request *request,
		  struct sheet *sheet);
