/* Go's .gopclntab, whose functions are in order, with names that lie within it. */
#include "support.h"

#include "system/reader/go.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct section table = { data, size, 0x500000 };
	struct go_layout layout = { { data + size / 2, size - size / 2 }, 0x401000, 0x100 };
	function_list functions = { 0 };
	uint64_t end = 0;

	require(go_add_table(&functions, table, &layout) || !functions.len);
	vec_each(function, &functions) {
		require(end <= function->start && function->start < function->end);
		require(*function->symbol &&
			function->symbol + strlen(function->symbol) < (const char *)data + size);
		end = function->end;
	}
	functions_free(&functions);
	return 0;
}
