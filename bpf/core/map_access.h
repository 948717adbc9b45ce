/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Programs through which the loader uses a map while classic programs are attached.
 *
 * The map commands of bpf(2) raise the CPU's bpf_prog_active. If the loader were preempted inside
 * one, the kernel would skip every classic program on that CPU until the loader ran again. A test
 * run raises nothing. src/capture/core/map_access.c is the other side.
 */
#pragma once

MAP(map_buffer, ARRAY, __u32, struct map_buffer, 1, BPF_F_MMAPABLE);

static __always_inline int access_map(void *map, int type, __u32 value_size)
{
	struct map_buffer *buffer = bpf_map_lookup_elem(&map_buffer, &(__u32){ 0 });

	if (!buffer)
		return -ENOENT;
	if (type == BPF_MAP_TYPE_STACK)
		return bpf_map_push_elem(map, buffer->value, BPF_ANY);
	if (buffer->command == MAP_UPDATE)
		return bpf_map_update_elem(map, buffer->key, buffer->value, BPF_ANY);
	if (buffer->command == MAP_DELETE)
		return bpf_map_delete_elem(map, buffer->key);

	void *value = type == BPF_MAP_TYPE_PERCPU_ARRAY
			      ? bpf_map_lookup_percpu_elem(map, buffer->key, buffer->cpu)
			      : bpf_map_lookup_elem(map, buffer->key);

	return value ? bpf_probe_read_kernel(buffer->value, value_size, value) : -ENOENT;
}

/* Every map that the loader uses while it counts needs this, unless it maps it into memory. */
#define ACCESSOR(map)                                                                              \
	SEC("?raw_tp")                                                                             \
	int access_##map(void *context)                                                            \
	{                                                                                          \
		return access_map(&map, sizeof(*map.type) / sizeof(int), sizeof(*map.value));      \
	}
