/* The names that a JIT compiler lists in /tmp/perf-PID.map. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

#define JIT_MAX_LINE_BYTES 1024	       /* a longer line's name is cut short */
#define JIT_MAX_HELD_BYTES (256 << 20) /* of all maps; later lines are not read */

struct jit_map;

/* All zeros is an empty one. */
struct jit_maps {
	VEC(struct jit_map *) maps;
	unsigned int generation; /* raise it, and each file is read on from where it ended */
	size_t held_bytes;
};

/* The name, which `maps` owns, or NULL. */
const char *jit_function(struct jit_maps *maps, pid_t pid, uint64_t address);

/* Reads on in `file`, which may be NULL, as this generation of the map of `pid`. */
void jit_maps_read(struct jit_maps *maps, pid_t pid, FILE *file);

void jit_maps_free(struct jit_maps *maps);
