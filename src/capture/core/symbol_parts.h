/* The subsystem of a kernel function that no rule knows, from where its code lies. */
#pragma once

#include "model/parts.h"
#include "system/symbols/kernel.h"

/* Its owner sets the first, and zeroes the rest. */
struct symbol_parts {
	const struct kernel_symbols *symbols;
	uint8_t *ruled; /* for each symbol, its part by the rules plus 1, or 0 until that is needed
			 */
};

/* By the rules, or else by the function's module or its neighbours. It may be under FIRST_PART. */
enum part symbol_part(struct symbol_parts *symbol_parts, size_t symbol);

void symbol_parts_free(struct symbol_parts *symbol_parts);
