/* A mangled name, which takes bounded time and room whatever it stands for. */
#include "support.h"

#include "system/reader/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *symbol =
		input_text(data, size < MAX_NAME_BYTES ? size : MAX_NAME_BYTES - 1);
	AUTO_FREE char *name = xcalloc(MAX_NAME_BYTES, 1);

	if (demangle(symbol, name, &FULL_ALLOWANCE))
		require(strlen(name) < MAX_NAME_BYTES);
	return 0;
}
