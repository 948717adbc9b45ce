#include "capture/core/symbol_parts.h"

#include "base/memory.h"

#define REACH 40 /* functions on each side: about one source file */

static enum part ruled_part(struct symbol_parts *symbol_parts, size_t symbol)
{
	symbol_parts->ruled =
		symbol_parts->ruled ?: xcalloc(kernel_symbols_count(symbol_parts->symbols), 1);
	if (!symbol_parts->ruled[symbol])
		symbol_parts->ruled[symbol] =
			1 + part_of_function(kernel_symbol_name(symbol_parts->symbols, symbol));
	return symbol_parts->ruled[symbol] - 1;
}

static enum part nearest_part(struct symbol_parts *symbol_parts, size_t symbol, int step)
{
	enum part part = PART_UNKNOWN;

	for (int distance = 0; distance < REACH && !part; distance++) {
		symbol += step;
		if (symbol >= kernel_symbols_count(symbol_parts->symbols))
			break;
		part = ruled_part(symbol_parts, symbol);
	}
	return part;
}

/*
 * The linker keeps a source file's functions together. Where it has not, as under LTO, the
 * neighbours seldom agree, and the function stays with its caller.
 */
enum part symbol_part(struct symbol_parts *symbol_parts, size_t symbol)
{
	const char *module = kernel_symbol_module(symbol_parts->symbols, symbol);
	enum part part = ruled_part(symbol_parts, symbol);

	if (part)
		return part;
	if (module)
		return part_of_module(module);
	part = nearest_part(symbol_parts, symbol, -1);
	return part == nearest_part(symbol_parts, symbol, 1) ? part : PART_UNKNOWN;
}

void symbol_parts_free(struct symbol_parts *symbol_parts)
{
	free(symbol_parts->ruled);
}
