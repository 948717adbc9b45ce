/* The size of the table of rows. */
#pragma once

#include "model/request.h"

/* How many shared records this trace has, for a map that keeps an entry beside each. */
uint32_t shared_records_for(const struct trace_request *request);
