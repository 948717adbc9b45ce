/* The real `perf stat` on the untraced target, and then our split of it, side by side. */
#pragma once

#include "base/error.h"
#include "model/request.h"
#include "model/sheet.h"

/*
 * Measures both `repeats` times, for `duration_ns` each unless the target is a command. Fills
 * `sheet`, which the caller frees. Returns a command's last status, or a negative errno.
 */
int stat_compare(const struct trace_request *request, uint64_t duration_ns, unsigned int repeats,
		 struct sheet *sheet, struct error *err);
