/* bpf/core/map_access.h says why these cannot always be bpf(2)'s own commands. */
#include "capture/core/loader.h"

#include <pthread.h>
#include <string.h>

/* The thread that takes probes off uses the one buffer too. */
static pthread_mutex_t buffer_lock = PTHREAD_MUTEX_INITIALIZER;

struct access {
	enum map_command command;
	uint32_t cpu;
	const void *key;
	const void *new_value;
	void *found_value;
};

static int run_accessor(const struct loader *loader, const struct bpf_map *map,
			struct access access)
{
	AUTO_FREE char *name = xasprintf(ACCESSOR_PREFIX "%s", bpf_map__name(map));
	int program =
		bpf_program__fd(bpf_object__find_program_by_name(loader->skeleton->obj, name));
	struct map_buffer *buffer = loader->map_buffer;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	pthread_mutex_lock(&buffer_lock);
	buffer->command = access.command;
	buffer->cpu = access.cpu;
	if (access.key)
		memcpy(buffer->key, access.key, bpf_map__key_size(map));
	if (access.new_value)
		memcpy(buffer->value, access.new_value, bpf_map__value_size(map));

	int code = bpf_prog_test_run_opts(program, &run) ?: (int)run.retval;

	if (access.found_value && !code)
		memcpy(access.found_value, buffer->value, bpf_map__value_size(map));
	pthread_mutex_unlock(&buffer_lock);
	return code;
}

int loader_map_lookup(const struct loader *loader, const struct bpf_map *map, const void *key,
		      void *value)
{
	uint32_t cpus = bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY ? loader->cpu_count : 1;
	int code = 0;

	if (!loader->is_classic)
		return bpf_map_lookup_elem(bpf_map__fd(map), key, value);
	for (size_t cpu = 0; cpu < cpus && !code; cpu++)
		code = run_accessor(
			loader, map,
			(struct access){ MAP_LOOKUP, cpu, key, NULL,
					 (char *)value + cpu * bpf_map__value_size(map) });
	return code;
}

int loader_map_update(const struct loader *loader, const struct bpf_map *map, const void *key,
		      const void *value)
{
	return loader->is_classic
		       ? run_accessor(loader, map, (struct access){ MAP_UPDATE, 0, key, value })
		       : bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY);
}

int loader_map_delete(const struct loader *loader, const struct bpf_map *map, const void *key)
{
	return loader->is_classic ? run_accessor(loader, map, (struct access){ MAP_DELETE, 0, key })
				  : bpf_map_delete_elem(bpf_map__fd(map), key);
}
