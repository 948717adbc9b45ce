/*
 * A hash map with 64-bit keys, from which we delete entries while the programs use it. A program
 * may have found an entry just before that, so a copy stays with us until the next sweep.
 */
#pragma once

#include "capture/core/loader.h"

typedef VEC(__u64) key_list;

struct deferred_map {
	const struct loader *loader;
	const struct bpf_map *map;
	VEC(struct deleted_entry) copies; /* ascending by key */
};

/* Fills `value`, which has the size of the map's, and returns whether there is such an entry. */
bool deferred_map_find(const struct deferred_map *deferred, __u64 key, void *value);

/* Visits each entry of the map, and each copy. */
typedef void (*deferred_map_visitor)(void *context, __u64 key, const void *value);
void deferred_map_walk(const struct deferred_map *deferred, deferred_map_visitor visit,
		       void *context);

/* Removes all but the `needed` entries, which are sorted. Returns how many left the map. */
size_t deferred_map_sweep(struct deferred_map *deferred, const key_list *needed);

void deferred_map_free(struct deferred_map *deferred);

void keys_sort(key_list *keys);
bool keys_have(const key_list *sorted, __u64 key);
