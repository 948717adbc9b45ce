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
	unsigned int generation; /* raising it makes the next look-up read each file's new lines */
	size_t held_bytes;
};

/* The name, which `maps` owns, or NULL. */
const char *jit_function(struct jit_maps *maps, pid_t pid, uint64_t address);

/* Adds the lines of `file`, which may be NULL, that the map of `pid` does not have yet. */
void jit_maps_read(struct jit_maps *maps, pid_t pid, FILE *file);

void jit_maps_free(struct jit_maps *maps);
