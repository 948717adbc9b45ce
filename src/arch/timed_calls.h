/*
 * The part of timing.h that src/arch supplies, for each processor's timing.c to include last. That
 * file defines ticks(), make_call() and hold_arguments(). They are inlined here, so that no return
 * is timed.
 */
#pragma once

#include "system/timing/timing.h"

long raw_call_make(const struct raw_call *call)
{
	return make_call(*call);
}

uint64_t time_batch(const struct raw_call *call, unsigned int batch)
{
	struct raw_call loaded = *call;
	uint64_t start = ticks();

	hold_arguments(&loaded);
	while (batch--)
		make_call(loaded);
	return ticks() - start;
}

uint64_t timing_ticks(void)
{
	return ticks();
}

uint64_t time_call(const struct raw_call *call, long *result)
{
	if (!call) {
		uint64_t start = ticks();

		return ticks() - start;
	}

	struct raw_call loaded = *call;
	uint64_t start = ticks();
	long returned = make_call(loaded);
	uint64_t taken = ticks() - start;

	*result = returned;
	return taken;
}
