/* The names that a JIT compiler lists in /tmp/perf-PID.map. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

struct jit_map;

/* All zeros is an empty one. */
struct jit_maps {
	VEC(struct jit_map *) maps;
	unsigned int generation; /* raise it, and each file is read on from where it ended */
};

/* The name, which `maps` owns, or NULL. */
const char *jit_function(struct jit_maps *maps, pid_t pid, uint64_t address);

void jit_maps_free(struct jit_maps *maps);
