/* Naming what the programs sent of one slow call. */
#pragma once

#include "capture/core/sleep_set.h"
#include "capture/core/stack_ring.h"

/* Its times, its end and its wait. `start_ns` is by the monotonic clock. It owns nothing yet. */
struct slow_call slow_call_measure(const struct slow_event *event, struct sleep_set *sleeps);

/*
 * Adds the call's thread, file and stack, from a record of `size` bytes. Returns false if the
 * reader was late. A call in progress gets them from the thread's memory as it is now.
 */
bool slow_call_name(struct slow_call *call, const struct slow_record *record, size_t size,
		    const struct stack_ring *ring);
