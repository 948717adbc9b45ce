/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/*
 * The kernel's monotonic clock, which BPF programs and perf events read too. In a time namespace it
 * is that only after monotonic_set_offset(), and readings from before do not compare with it.
 */
uint64_t monotonic_ns(void);

/* Gives how far our time namespace puts CLOCK_MONOTONIC ahead of the kernel's. */
void monotonic_set_offset(int64_t offset_ns);
