#include "system/loader/shelf.h"

#include <errno.h>
#include <string.h>

#define BATCH 64 /* a batch must have room for a whole bucket of the map */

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
	if (!bpf_map_lookup_elem(bpf_map__fd(shelf->map), &key, value))
		return true;

	const struct shelved *copy = shelf->copies.len
					     ? bsearch(&key, shelf->copies.at, shelf->copies.len,
						       sizeof(*copy), compare_keys)
					     : NULL;

	if (copy)
		unpack(shelf, copy, value);
	return copy;
}

/* A batch goes on from a bucket and not from a key, so the visitor may delete what it is given. */
static void walk_map(const struct bpf_map *map, shelf_visitor visit, void *context)
{
	size_t size = bpf_map__value_size(map);
	AUTO_FREE char *values = xcalloc(BATCH, size);
	__u64 keys[BATCH];
	__u32 bucket = 0;

	for (int code = 0; !code;) {
		__u32 count = BATCH;

		code = bpf_map_lookup_batch(bpf_map__fd(map), &bucket, &bucket, keys, values,
					    &count, NULL);
		for (size_t i = 0; (!code || code == -ENOENT) && i < count; i++)
			visit(context, keys[i], values + i * size);
	}
}

void shelf_walk(const struct shelf *shelf, shelf_visitor visit, void *context)
{
	AUTO_FREE void *value = xcalloc(1, bpf_map__value_size(shelf->map));

	walk_map(shelf->map, visit, context);
	vec_each(copy, &shelf->copies) {
		unpack(shelf, copy, value);
		visit(context, copy->key, value);
	}
}

struct sweep {
	struct shelf *shelf;
	const key_list *needed;
};

static void remove_unless_needed(void *context, __u64 key, const void *value)
{
	const struct sweep *sweep = context;
	struct shelf *shelf = sweep->shelf;
	size_t size = bpf_map__value_size(shelf->map);

	if (keys_have(sweep->needed, key) || bpf_map_delete_elem(bpf_map__fd(shelf->map), &key))
		return;
	while (size > 1 && !((const char *)value)[size - 1])
		size--;
	*vec_push(&shelf->copies) = (struct shelved){ key, size, xmemdup(value, size) };
}

size_t shelf_sweep(struct shelf *shelf, const key_list *needed)
{
	size_t kept = 0;

	vec_each(copy, &shelf->copies) {
		if (keys_have(needed, copy->key))
			shelf->copies.at[kept++] = *copy;
		else
			free(copy->bytes);
	}
	shelf->copies.len = kept;
	walk_map(shelf->map, remove_unless_needed, &(struct sweep){ shelf, needed });
	vec_sort(&shelf->copies, compare_keys);
	return shelf->copies.len - kept;
}

void shelf_free(struct shelf *shelf)
{
	vec_each(copy, &shelf->copies)
		free(copy->bytes);
	vec_free(&shelf->copies);
}
