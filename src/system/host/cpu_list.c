#include "system/host/cpu_list.h"

#include <ctype.h>

#include "base/memory.h"
#include "system/host/facts.h"

void cpus_add_list(__u64 *words, size_t count, const char *list)
{
	for (char *end; isdigit((unsigned char)*list); list = end + (*end == ',')) {
		size_t first = strtoul(list, &end, 10);
		size_t last = *end == '-' && isdigit((unsigned char)end[1])
				      ? strtoul(end + 1, &end, 10)
				      : first;

		for (size_t cpu = first; cpu <= last && cpu < count; cpu++)
			words[cpu / 64] |= 1ULL << cpu % 64;
	}
}

void cpus_add_isolated(__u64 *words, size_t count)
{
	AUTO_FREE char *list = host_read_line("/sys/devices/system/cpu/isolated");

	cpus_add_list(words, count, list ?: "");
}
