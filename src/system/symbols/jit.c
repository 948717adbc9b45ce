#include "system/symbols/jit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "system/host/facts.h"

#define MAX_MAPS 128
#define MAX_MAP_BYTES (256 << 20)

struct jit_symbol {
	uint64_t start;
	uint64_t size;
	char *name;
};

struct jit_map {
	pid_t pid;
	unsigned int generation;
	off_t read_bytes;
	VEC(struct jit_symbol) symbols;
};

/* In a container the file has the pid that the process has there. */
static FILE *open_map(pid_t pid)
{
	AUTO_FREE char *status = xasprintf("/proc/%d/status", pid);
	AUTO_FREE char *ids = host_read_field(status, "NSpid");
	const char *tab = ids ? strrchr(ids, '\t') : NULL;
	const char *own_id = tab ? tab + 1 : ids;
	AUTO_FREE char *path = own_id ? xasprintf("/proc/%d/root/tmp/perf-%s.map", pid, own_id)
				      : xasprintf("/tmp/perf-%d.map", pid);
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat file;

	if (fd >= 0 && !fstat(fd, &file) && S_ISREG(file.st_mode) && file.st_size <= MAX_MAP_BYTES)
		return fdopen(fd, "r");
	release_fd(&fd);
	return NULL;
}

static void read_on(struct jit_map *map)
{
	AUTO_FCLOSE FILE *file = open_map(map->pid);
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	ssize_t length;

	if (!file || fseeko(file, map->read_bytes, SEEK_SET))
		return;
	while ((length = getline(&line, &capacity, file)) > 0 && line[length - 1] == '\n') {
		struct jit_symbol symbol;
		int name = 0;

		map->read_bytes += length;
		line[strcspn(line, "\r\n")] = '\0';
		if (sscanf(line, "%lx %lx %n", &symbol.start, &symbol.size, &name) == 2 &&
		    line[name]) {
			symbol.name = xstrdup(line + name);
			*vec_push(&map->symbols) = symbol;
		}
	}
}

const char *jit_function(struct jit_maps *maps, pid_t pid, uint64_t address)
{
	struct jit_map *map = NULL;

	vec_each(known, &maps->maps)
		if ((*known)->pid == pid)
			map = *known;
	if (!map && maps->maps.len < MAX_MAPS) {
		map = *vec_push(&maps->maps) = xcalloc(1, sizeof(*map));
		*map = (struct jit_map){ .pid = pid, .generation = maps->generation - 1 };
	}
	if (!map)
		return NULL;
	if (map->generation != maps->generation)
		read_on(map);
	map->generation = maps->generation;
	/* Memory is reused, so the last line for an address is the one that holds. */
	for (size_t i = map->symbols.len; i-- > 0;)
		if (address - map->symbols.at[i].start < map->symbols.at[i].size)
			return map->symbols.at[i].name;
	return NULL;
}

void jit_maps_free(struct jit_maps *maps)
{
	vec_each(map, &maps->maps) {
		vec_each(symbol, &(*map)->symbols)
			free(symbol->name);
		vec_free(&(*map)->symbols);
		free(*map);
	}
	vec_free(&maps->maps);
}
