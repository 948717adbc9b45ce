/* The names that a JIT compiler lists in /tmp/perf-PID.map. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

#define JIT_MAX_LINE_BYTES 1024		 /* a longer line's name is cut short */
#define JIT_MAX_HELD_BYTES (256 << 20)	 /* of all maps; later lines are not read */
#define JIT_MAX_RECENT_BYTES (512 << 20) /* that were read; later lines wait for a tick */

struct jit_map;

/* All zeros is an empty one. */
struct jit_maps {
	VEC(struct jit_map *) maps;
	unsigned int generation;
	size_t held_bytes;
	size_t recent_bytes;
};

/* Starts a generation, in which each file is due to be read again. */
void jit_maps_tick(struct jit_maps *maps);

/*
 * Makes the map of the program that `pid` began at `start_ns` current. Returns whether its file
 * is due to be read, which is once in each generation.
 */
bool jit_maps_select(struct jit_maps *maps, pid_t pid, uint64_t start_ns);

/* Reads that file's new lines. `inherited_root` (see root.h) serves if the process has ended. */
void jit_maps_refresh(struct jit_maps *maps, pid_t pid, int inherited_root);

/* The name, which `maps` owns, or NULL. */
const char *jit_function(struct jit_maps *maps, pid_t pid, uint64_t address);

/* Adds the lines of `file`, which may be NULL, that the map of `pid` does not have yet. */
void jit_maps_read(struct jit_maps *maps, pid_t pid, FILE *file);

void jit_maps_free(struct jit_maps *maps);
