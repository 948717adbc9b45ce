/* /tmp/perf-PID.map, which gives the same names whether it is read at once or as it grows. */
#include "support.h"

#include "system/reader/jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(jit_maps_free) struct jit_maps at_once = { 0 };
	CLEANUP(jit_maps_free) struct jit_maps growing = { 0 };
	AUTO_FCLOSE FILE *half = input_file(data, size / 2);
	AUTO_FCLOSE FILE *whole = input_file(data, size);
	AUTO_FREE char *text = input_text(data, size);

	jit_maps_read(&at_once, 1, whole);
	jit_maps_read(&growing, 1, half);
	jit_maps_read(&growing, 1, whole);
	for (char *rest = text; rest;) {
		uint64_t address = strtoull(strsep(&rest, "\n"), NULL, 16);
		const char *name = jit_function(&at_once, 1, address);

		require(!strcmp(name ?: "", jit_function(&growing, 1, address) ?: ""));
		require(!name ||
			(*name && strlen(name) < JIT_MAX_LINE_BYTES && !strpbrk(name, "\r\n")));
	}
	return 0;
}
