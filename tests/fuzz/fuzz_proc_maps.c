/* /proc/PID/maps. */
#include "support.h"

#include "system/perf/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FCLOSE FILE *file = input_file(data, size);
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, file) > 0) {
		struct mapping mapping;

		if (!mapping_parse(line, &mapping))
			continue;
		require(mapping.start < mapping.end && !strchr(mapping.path, '\n'));
		free(mapping.path);
	}
	return 0;
}
