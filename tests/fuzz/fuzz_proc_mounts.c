/* /proc/PID/mounts. */
#include "support.h"

#include "system/target/cgroup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FCLOSE FILE *file = input_file(data, size);
	AUTO_FREE char *root = cgroup_find_root(file);

	require(!root || memmem(data, size, "cgroup2", strlen("cgroup2")));
	return 0;
}
