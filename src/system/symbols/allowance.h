/* What reading the target's files may cost. The target writes them, so it must not get to choose.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* What is left, for all the files of a trace together. */
struct allowance {
	uint64_t table_bytes; /* in memory; they come back when a file is closed */
	uint64_t checksum_bytes;
	uint64_t demangling_ns;
};

#define FULL_ALLOWANCE ((struct allowance){ 2ULL << 30, 4ULL << 30, 10 * NS_PER_S })

/* Takes `amount` out of `*left`, if that much is there. */
static inline bool allowance_take(uint64_t *left, uint64_t amount)
{
	if (amount > *left)
		return false;
	*left -= amount;
	return true;
}
