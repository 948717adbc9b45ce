/* Naming what the programs sent of one slow call. */
#pragma once

#include "capture/core/sleep_set.h"
#include "system/symbols/user.h"

/* Its times, its end and its wait. `start_ns` is by the monotonic clock. It owns nothing yet. */
struct slow_call slow_call_measure(const struct slow_event *event, struct sleep_set *sleeps);

/*
 * Adds the call's thread, file and stack, from a record of `size` bytes. Returns false if the
 * reader was late. Here and in the next, `symbols` may be NULL.
 */
bool slow_call_name(struct slow_call *call, const struct slow_record *record, size_t size,
		    struct user_symbols *symbols);

/*
 * Makes a record for a call in progress, from the thread's memory as it is now. The caller frees
 * it. What cannot be read is left out.
 */
struct slow_record *slow_record_complete(const struct slow_event *event,
					 struct user_symbols *symbols);
