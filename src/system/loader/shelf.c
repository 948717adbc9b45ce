#include "system/loader/shelf.h"

#include <string.h>

/* A value without the zeros at its end, which are most of a label. */
struct shelved {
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

static void unpack(const struct shelf *shelf, const struct shelved *copy, void *value)
{
	memset(value, 0, bpf_map__value_size(shelf->map));
	memcpy(value, copy->bytes, copy->size);
}

bool shelf_find(const struct shelf *shelf, __u64 key, void *value)
{
	if (!loader_map_lookup(shelf->loader, shelf->map, &key, value))
		return true;

	const struct shelved *copy = shelf->copies.len
					     ? bsearch(&key, shelf->copies.at, shelf->copies.len,
						       sizeof(*copy), compare_keys)
					     : NULL;

	if (copy)
		unpack(shelf, copy, value);
	return copy;
}

/* The caller frees them. Unlike a look-up, this command makes the kernel skip no program. */
static key_list keys_in_map(const struct shelf *shelf)
{
	key_list keys = { 0 };

	for (__u64 key; !bpf_map_get_next_key(bpf_map__fd(shelf->map),
					      keys.len ? &keys.at[keys.len - 1] : NULL, &key);)
		*vec_push(&keys) = key;
	return keys;
}

void shelf_walk(const struct shelf *shelf, shelf_visitor visit, void *context)
{
	AUTO_FREE void *value = xcalloc(1, bpf_map__value_size(shelf->map));
	key_list keys = keys_in_map(shelf);

	vec_each(key, &keys)
		if (!loader_map_lookup(shelf->loader, shelf->map, key, value))
			visit(context, *key, value);
	vec_free(&keys);
	vec_each(copy, &shelf->copies) {
		unpack(shelf, copy, value);
		visit(context, copy->key, value);
	}
}

static void move_to_copies(struct shelf *shelf, __u64 key)
{
	size_t size = bpf_map__value_size(shelf->map);
	AUTO_FREE char *value = xcalloc(1, size);

	if (loader_map_lookup(shelf->loader, shelf->map, &key, value) ||
	    loader_map_delete(shelf->loader, shelf->map, &key))
		return;
	while (size > 1 && !value[size - 1])
		size--;
	*vec_push(&shelf->copies) = (struct shelved){ key, size, xmemdup(value, size) };
}

size_t shelf_sweep(struct shelf *shelf, const key_list *needed)
{
	key_list keys = keys_in_map(shelf);
	size_t kept = 0;

	vec_each(copy, &shelf->copies) {
		if (keys_have(needed, copy->key))
			shelf->copies.at[kept++] = *copy;
		else
			free(copy->bytes);
	}
	shelf->copies.len = kept;
	vec_each(key, &keys)
		if (!keys_have(needed, *key))
			move_to_copies(shelf, *key);
	vec_free(&keys);
	vec_sort(&shelf->copies, compare_keys);
	return shelf->copies.len - kept;
}

void shelf_free(struct shelf *shelf)
{
	vec_each(copy, &shelf->copies)
		free(copy->bytes);
	vec_free(&shelf->copies);
}
