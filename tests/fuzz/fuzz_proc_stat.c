/* /proc/PID/stat: as the whole file, and as the name that a task has given itself. */
#include "support.h"

#include "system/target/proc_stat.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = input_text(data, size);
	AUTO_FREE char *named = xasprintf("7 (%s) S 5 7 7 0 -1 64 0 0 0 0 11 12 13 14 20\n", text);
	struct proc_stat stat;

	proc_stat_parse(text, &stat);
	require(proc_stat_parse(named, &stat));
	require(stat.parent == 5 && !stat.zombie && !stat.kernel_thread && stat.user_ticks == 11 &&
		stat.children_system_ticks == 14);
	return 0;
}
