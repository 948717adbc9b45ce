/* The answer's second part: what held the target up, if anything did. */
#pragma once

#include "model/result.h"

/* `calls` are the rows by call. NULL if the result cannot tell. The caller frees it. */
char *report_holdups(const struct result *result, const row_list *calls);
