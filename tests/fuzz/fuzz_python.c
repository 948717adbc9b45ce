/* A process's memory as CPython's, and then the same bytes as a record of code. */
#include "support.h"

#include "system/reader/runtimes/runtime.h"

static void name_frames(const struct runtime *python, const void *record, size_t size)
{
	AUTO_FREE void *aligned = xmemdup(record, size);

	for (uint32_t position = 1; position; position <<= 4) {
		AUTO_FREE char *text = NULL;
		size_t length;
		FILE *name = xmemstream(&text, &length);

		python->name_code(aligned, size, position - 1, name);
		fclose(name);
		require(is_clean_text(text, length));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct runtime *python = runtime_numbered(RUNTIME_PYTHON);
	AUTO_FREE struct target_memory *memory = xcalloc(1, sizeof(*memory));
	AUTO_CLOSE int fd = memory->fd = input_descriptor(data, size);
	AUTO_FREE char *sent = NULL;
	size_t length;
	FILE *records = xmemstream(&sent, &length);
	uint32_t record_size;

	python->walk(memory, 0, 1, records);
	fclose(records);
	for (size_t at = 0; at < length; at += sizeof(record_size) + record_size) {
		memcpy(&record_size, sent + at, sizeof(record_size));
		require(record_size <= MAX_CODE_BYTES &&
			at + sizeof(record_size) + record_size <= length);
		name_frames(python, sent + at + sizeof(record_size), record_size);
	}
	if (size)
		name_frames(python, data, size);
	return 0;
}
