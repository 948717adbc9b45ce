/* The names that a JIT compiler lists in /tmp/perf-PID.map. */
#pragma once

#include "base/memory.h"
#include "system/reader/shared.h"

#define JIT_MAX_LINE_BYTES 1024		 /* a longer line's name is cut short */
#define JIT_MAX_HELD_BYTES (256 << 20)	 /* of all maps; later lines are not read */
#define JIT_MAX_RECENT_BYTES (512 << 20) /* that were read; later lines wait for a tick */

/* All zeros is an empty one. A map is known by its index. */
struct jit_maps {
	VEC(struct jit_map) maps;
	size_t held_bytes;
	size_t recent_bytes;
};

/* Lets a little more be read. */
void jit_maps_tick(struct jit_maps *maps);

/* Adds the lines of `file`, which may be NULL, that the map does not have yet. */
enum growth jit_maps_read(struct jit_maps *maps, size_t index, FILE *file);

/* The name, which `maps` owns, or NULL. */
const char *jit_function(struct jit_maps *maps, size_t index, uint64_t address);

/* Empties one map. */
void jit_maps_forget(struct jit_maps *maps, size_t index);

void jit_maps_free(struct jit_maps *maps);
