/* What `perf stat` says of one untraced run. */
#pragma once

#include <stdbool.h>

/* Times are in nanoseconds. */
enum counter {
	COUNTER_ELAPSED,
	COUNTER_TASK_CLOCK,
	COUNTER_USER,
	COUNTER_SYSTEM,
	COUNTER_SWITCHES,
	COUNTER_FAULTS,
	COUNTER_CYCLES,
	COUNTER_INSTRUCTIONS,
	COUNTER_COUNT,
};

extern const char *const counter_events[COUNTER_COUNT]; /* as perf names them */

#define COUNTER_SEPARATOR ";"

/*
 * Reads the output of `perf stat -x`, which it changes, in any locale. A counter that is missing or
 * not supported is NAN. Returns whether it found any.
 */
bool counters_parse(char *text, double counters[COUNTER_COUNT]);
