/* /proc/kallsyms. */
#include "support.h"

#include "system/symbols/kernel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FCLOSE FILE *file = input_file(data, size);
	struct kernel_symbols *symbols = kernel_symbols_read(file);

	for (size_t i = 0; symbols && i < kernel_symbols_count(symbols); i++) {
		const char *name = kernel_symbol_name(symbols, i);
		uint64_t address = kernel_symbol_address(symbols, i);
		size_t found = kernel_symbol_at(symbols, address);

		require(address && !strpbrk(name, "\t\n"));
		require(!strchr(kernel_symbol_module(symbols, i) ?: "", '\n'));
		require(found == NO_SYMBOL || kernel_symbol_address(symbols, found) == address);
		require(kernel_symbol_named(symbols, name) <= i);
	}
	kernel_symbols_free(symbols);
	return 0;
}
