/*
 * What reading the target's files may cost. The target writes them, so it must not get to choose.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* What is left, for all the files of a trace together. */
struct allowance {
	uint64_t table_bytes; /* in memory; they come back when a file is closed */
	uint64_t read_bytes;  /* these two come back with time */
	uint64_t demangling_ns;
};

#define FULL_ALLOWANCE ((struct allowance){ 2ULL << 30, 4ULL << 30, 10 * NS_PER_S })

#define RENEWAL_PARTS 1000

/*
 * Gives back a little at each tick, so that a long trace never runs out and is never held up long.
 */
static inline void allowance_renew(struct allowance *allowance)
{
	if (allowance->read_bytes < FULL_ALLOWANCE.read_bytes)
		allowance->read_bytes += FULL_ALLOWANCE.read_bytes / RENEWAL_PARTS;
	if (allowance->demangling_ns < FULL_ALLOWANCE.demangling_ns)
		allowance->demangling_ns += FULL_ALLOWANCE.demangling_ns / RENEWAL_PARTS;
}

/* Takes `amount` out of `*left`, if that much is there. */
static inline bool allowance_take(uint64_t *left, uint64_t amount)
{
	if (amount > *left)
		return false;
	*left -= amount;
	return true;
}
