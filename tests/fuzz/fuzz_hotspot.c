/* A process's memory as a JVM's. It starts with what the JVM exports, and with addresses to ask
 * about. */
#include "support.h"

#include "base/text.h"
#include "system/reader/runtimes/runtime.h"

#define QUESTIONS_AT 160
#define QUESTIONS 4

static uint64_t find_export(void *context UNUSED, const char *name)
{
	const char *const *names = NAMES(
		"Types", "TypeEntryArrayStride", "TypeEntryTypeNameOffset", "TypeEntrySizeOffset",
		"Structs", "StructEntryArrayStride", "StructEntryTypeNameOffset",
		"StructEntryFieldNameOffset", "StructEntryTypeStringOffset",
		"StructEntryIsStaticOffset", "StructEntryOffsetOffset", "StructEntryAddressOffset",
		"IntConstants", "IntConstantEntryArrayStride", "IntConstantEntryNameOffset",
		"IntConstantEntryValueOffset");

	for (size_t i = 0; names[i]; i++)
		if (!strcmp(name + strlen("gHotSpotVM"), names[i]))
			return (i + 1) * sizeof(uint64_t);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct runtime *hotspot = runtime_numbered(RUNTIME_HOTSPOT);
	AUTO_FREE struct target_memory *memory = xcalloc(1, sizeof(*memory));
	AUTO_CLOSE int fd = memory->fd = input_descriptor(data, size);
	void *process = hotspot->open(memory, (struct exports){ find_export });
	AUTO_FREE char *text = NULL;
	size_t length;

	if (!process)
		return 0;

	FILE *name = xmemstream(&text, &length);

	for (uint64_t i = 0; i < QUESTIONS; i++) {
		uint64_t address = memory_word(memory, QUESTIONS_AT + i * sizeof(address));
		struct frame_facts facts = { 0 };

		hotspot->describe(process, memory, address, i % 2, &facts, name);
		hotspot->name_subject(process, memory, address, name);
		hotspot->name_thread(process, memory, address, name);
	}
	fclose(name);
	require(is_clean_text(text, length));
	hotspot->close(process);
	return 0;
}
