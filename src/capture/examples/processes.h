/* Which of the programs that advice knows a process runs. */
#pragma once

#include "capture/core/loader.h"

#define KNOWN_PROCESSES 256

/* All zeros is an empty one. */
struct process_cache {
	struct known_process {
		pid_t pid;
		uint32_t programs;
		uint64_t read_ns;
		uint64_t fresh_ns; /* how long that reading holds */
	} known[KNOWN_PROCESSES];
	struct reading *reading; /* that is under way, or NULL */
	uint64_t paid_ns; /* until when the readings so far have used up our share of the time */
};

/* A set of enum program. It has PROGRAM_NONE for any process that could be read, and is else empty.
 */
uint32_t process_programs(const struct loader *loader, struct process_cache *cache, pid_t pid);

/* A reading that is still held up is left to end with our process. */
void process_cache_close(struct process_cache *cache);
