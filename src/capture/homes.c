#include "capture/homes.h"

#include "base/memory.h"

#define REACH 40 /* functions on each side: about one source file */

static enum part ruled_part(struct homes *homes, size_t symbol)
{
	homes->ruled = homes->ruled ?: xcalloc(kernel_symbols_count(homes->symbols), 1);
	if (!homes->ruled[symbol])
		homes->ruled[symbol] =
			1 + part_of_function(kernel_symbol_name(homes->symbols, symbol));
	return homes->ruled[symbol] - 1;
}

static enum part nearest_part(struct homes *homes, size_t symbol, int step)
{
	enum part part = PART_UNKNOWN;

	for (int distance = 0; distance < REACH && !part; distance++) {
		symbol += step;
		if (symbol >= kernel_symbols_count(homes->symbols))
			break;
		part = ruled_part(homes, symbol);
	}
	return part;
}

/*
 * The linker keeps a source file's functions together. Where it has not, as under LTO, the
 * neighbours seldom agree, and the function stays with its caller.
 */
enum part homes_part(struct homes *homes, size_t symbol)
{
	const char *module = kernel_symbol_module(homes->symbols, symbol);
	enum part part = ruled_part(homes, symbol);

	if (part)
		return part;
	if (module)
		return part_of_module(module);
	part = nearest_part(homes, symbol, -1);
	return part == nearest_part(homes, symbol, 1) ? part : PART_UNKNOWN;
}

void homes_free(struct homes *homes)
{
	free(homes->ruled);
}
