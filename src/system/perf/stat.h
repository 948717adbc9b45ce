/* Running the real `perf stat`. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "model/counters.h"
#include "model/request.h"

/*
 * Runs a command to its end, or watches processes for `duration_ns`. Returns perf's exit status,
 * which for a command is the command's own, or a negative errno with `err` filled.
 */
int perf_stat(const struct target_spec *target, uint64_t duration_ns,
	      double counters[COUNTER_COUNT], struct error *err);
