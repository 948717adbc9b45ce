#include "capture/rows/deferred_map.h"

#include <string.h>

/* A value without the zeros at its end, which are most of a label. */
struct deleted_entry {
	__u64 key; /* first, for compare_keys() */
	size_t size;
	void *bytes;
};

static int compare_keys(const void *left, const void *right)
{
	return COMPARE(*(const __u64 *)left, *(const __u64 *)right);
}

void keys_sort(key_list *keys)
{
	vec_sort(keys, compare_keys);
}

bool keys_have(const key_list *sorted, __u64 key)
{
	return sorted->len && bsearch(&key, sorted->at, sorted->len, sizeof(key), compare_keys);
}

static void unpack(const struct deferred_map *deferred, const struct deleted_entry *copy,
		   void *value)
{
	memset(value, 0, bpf_map__value_size(deferred->map));
	memcpy(value, copy->bytes, copy->size);
}

bool deferred_map_find(const struct deferred_map *deferred, __u64 key, void *value)
{
	if (!loader_map_lookup(deferred->loader, deferred->map, &key, value))
		return true;

	const struct deleted_entry *copy =
		deferred->copies.len ? bsearch(&key, deferred->copies.at, deferred->copies.len,
					       sizeof(*copy), compare_keys)
				     : NULL;

	if (copy)
		unpack(deferred, copy, value);
	return copy;
}

/* The caller frees them. Unlike a look-up, this command makes the kernel skip no program. */
static key_list keys_in_map(const struct deferred_map *deferred)
{
	key_list keys = { 0 };

	for (__u64 key; !bpf_map_get_next_key(bpf_map__fd(deferred->map),
					      keys.len ? &keys.at[keys.len - 1] : NULL, &key);)
		*vec_push(&keys) = key;
	return keys;
}

void deferred_map_walk(const struct deferred_map *deferred, deferred_map_visitor visit,
		       void *context)
{
	AUTO_FREE void *value = xcalloc(1, bpf_map__value_size(deferred->map));
	key_list keys = keys_in_map(deferred);

	vec_each(key, &keys)
		if (!loader_map_lookup(deferred->loader, deferred->map, key, value))
			visit(context, *key, value);
	vec_free(&keys);
	vec_each(copy, &deferred->copies) {
		unpack(deferred, copy, value);
		visit(context, copy->key, value);
	}
}

static void move_to_copies(struct deferred_map *deferred, __u64 key)
{
	size_t size = bpf_map__value_size(deferred->map);
	AUTO_FREE char *value = xcalloc(1, size);

	if (loader_map_lookup(deferred->loader, deferred->map, &key, value) ||
	    loader_map_delete(deferred->loader, deferred->map, &key))
		return;
	while (size > 1 && !value[size - 1])
		size--;
	*vec_push(&deferred->copies) = (struct deleted_entry){ key, size, xmemdup(value, size) };
}

size_t deferred_map_sweep(struct deferred_map *deferred, const key_list *needed)
{
	key_list keys = keys_in_map(deferred);
	size_t kept = 0;

	vec_each(copy, &deferred->copies) {
		if (keys_have(needed, copy->key))
			deferred->copies.at[kept++] = *copy;
		else
			free(copy->bytes);
	}
	deferred->copies.len = kept;
	vec_each(key, &keys)
		if (!keys_have(needed, *key))
			move_to_copies(deferred, *key);
	vec_free(&keys);
	vec_sort(&deferred->copies, compare_keys);
	return deferred->copies.len - kept;
}

void deferred_map_free(struct deferred_map *deferred)
{
	vec_each(copy, &deferred->copies)
		free(copy->bytes);
	vec_free(&deferred->copies);
}
