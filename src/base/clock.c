#include "base/clock.h"

static int64_t namespace_offset_ns;

uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC) - (uint64_t)namespace_offset_ns;
}

void monotonic_set_offset(int64_t offset_ns)
{
	namespace_offset_ns = offset_ns;
}
