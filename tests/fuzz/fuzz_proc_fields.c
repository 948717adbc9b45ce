/* /proc/PID/status, /proc/cpuinfo, and the files of one number in /proc/sys. */
#include "support.h"

#include "system/host/facts.h"
#include "system/target/proc_stat.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = input_text(data, size);
	AUTO_FCLOSE FILE *file = input_file(data, size);
	AUTO_FREE char *model = host_find_field(file, "model name");

	require(!model || !strchr(model, '\n'));
	rewind(file);
	require(proc_status_find_id(file, "Tgid") >= 0);
	rewind(file);
	require(proc_status_find_id(file, "NSpid") >= 0);
	require(host_parse_number(text, 2) == 2 || strpbrk(text, "0123456789"));
	return 0;
}
