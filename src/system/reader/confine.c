#include "system/reader/confine.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/text.h"
#include "system/host/helper.h"

#define MOST_MEMORY_BYTES (3ULL << 30)
#define SPARE_MEMORY_BYTES (64ULL << 20)
#define MOST_FILE_BYTES (256ULL << 20) /* that it can write, to a file in memory */
#define MOST_DESCRIPTORS 64

/* The timer is the demangler's. */
bool confine(void)
{
	helper_limit(RLIMIT_DATA, MOST_MEMORY_BYTES);
	helper_limit(RLIMIT_FSIZE, MOST_FILE_BYTES);
	helper_limit(RLIMIT_NOFILE, MOST_DESCRIPTORS);
	signal(SIGXFSZ, SIG_IGN);
	return helper_drop_privileges("split-reader") &&
	       helper_filter_calls(NAMES("sendto", "memfd_create", "timer_create", "timer_settime",
					 "timer_delete"));
}

void confine_memory(bool reads_file)
{
	struct mallinfo2 heap = mallinfo2();
	rlim_t wanted =
		reads_file ? MOST_MEMORY_BYTES : heap.arena + heap.hblkhd + SPARE_MEMORY_BYTES;
	struct rlimit limit;

	getrlimit(RLIMIT_DATA, &limit);
	limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
	setrlimit(RLIMIT_DATA, &limit);
}
