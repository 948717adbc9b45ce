/* The records in a perf event's ring, which give the same wherever the ring wraps. */
#include "support.h"

#include "system/perf/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *turned = xcalloc(size, 1);
	size_t turn = size / 3;
	struct record_ring straight = { (const char *)data, size, 0, size };
	struct record_ring wrapped = { turned, size, turn, turn + size };
	struct record a, b;

	memcpy(turned + turn, data, size - turn);
	memcpy(turned, data + size - turn, turn);
	while (record_next(&straight, &a)) {
		require(straight.tail <= size && record_next(&wrapped, &b));
		require(a.kind == b.kind && a.pid == b.pid && a.time_ns == b.time_ns);
		if (a.kind == RECORD_MAPPING)
			require(a.mapping.start < a.mapping.end &&
				!strcmp(a.mapping.path, b.mapping.path));
		free(a.mapping.path);
		free(b.mapping.path);
	}
	require(!record_next(&wrapped, &b));
	return 0;
}
