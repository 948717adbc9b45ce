/* Finding each process's /tmp/perf-PID.map, and having the reader keep up with it. */
#pragma once

#include "system/symbols/mapped_files.h"

/* Its owner sets the first, and zeroes the rest. */
struct perf_maps {
	struct mapped_files *files;
	VEC(struct perf_map) maps;
	unsigned int generation;
};

/* Starts a generation, in which each file is due to be looked at again. */
void perf_maps_tick(struct perf_maps *maps);

/* The name of generated code in the program that `pid` began at `start_ns`, as answers_frame(). */
const char *perf_maps_function(struct perf_maps *maps, pid_t pid, uint64_t start_ns,
			       uint64_t address);

void perf_maps_free(struct perf_maps *maps);
