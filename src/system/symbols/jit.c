#include "system/symbols/jit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "system/target/proc_stat.h"

/* The target writes these files, so it must not be able to choose how much memory we take. */
#define MAX_MAPS 128
#define MAX_MAP_BYTES (256 << 20)
#define MALLOC_OVERHEAD_BYTES 32

struct jit_symbol {
	uint64_t start;
	uint64_t size;
	char *name;
};

struct jit_map {
	pid_t pid;
	unsigned int generation;
	off_t read_bytes;
	bool in_long_line; /* `read_bytes` is in the part of a line that is left out */
	VEC(struct jit_symbol) symbols;
};

/* In a container the file has the pid that the process has there. */
static FILE *open_map(pid_t pid)
{
	pid_t own_id = proc_status_read_id(pid, "NSpid");
	AUTO_FREE char *path = own_id ? xasprintf("/proc/%d/root/tmp/perf-%d.map", pid, own_id)
				      : xasprintf("/tmp/perf-%d.map", pid);
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat file;

	if (fd >= 0 && !fstat(fd, &file) && S_ISREG(file.st_mode) && file.st_size <= MAX_MAP_BYTES)
		return fdopen(fd, "r");
	release_fd(&fd);
	return NULL;
}

/* "START SIZE NAME", with the numbers in hexadecimal. */
static void add_symbol(struct jit_maps *maps, struct jit_map *map, char *line)
{
	struct jit_symbol symbol;
	int name = 0;

	line[strcspn(line, "\r\n")] = '\0';
	if (sscanf(line, "%lx %lx%*[ \t]%n", &symbol.start, &symbol.size, &name) != 2 || !name ||
	    !line[name] || symbol.size > UINT64_MAX - symbol.start)
		return;
	symbol.name = xstrdup(line + name);
	*vec_push(&map->symbols) = symbol;
	maps->held_bytes += sizeof(symbol) + strlen(symbol.name) + MALLOC_OVERHEAD_BYTES;
}

/* Returns the length, or 0 for a line still being written. fgets() loses count at a zero byte. */
static size_t read_piece(FILE *file, char piece[JIT_MAX_LINE_BYTES + 1])
{
	size_t length = 0;

	for (int byte = 0; byte != '\n' && length < JIT_MAX_LINE_BYTES;) {
		byte = getc_unlocked(file);
		if (byte == EOF)
			return 0;
		piece[length++] = (char)byte;
	}
	piece[length] = '\0';
	return length;
}

static struct jit_map *map_of(struct jit_maps *maps, pid_t pid)
{
	vec_each(known, &maps->maps)
		if ((*known)->pid == pid)
			return *known;
	if (maps->maps.len == MAX_MAPS)
		return NULL;

	struct jit_map *map = *vec_push(&maps->maps) = xcalloc(1, sizeof(*map));

	*map = (struct jit_map){ .pid = pid, .generation = maps->generation - 1 };
	return map;
}

void jit_maps_read(struct jit_maps *maps, pid_t pid, FILE *file)
{
	struct jit_map *map = map_of(maps, pid);
	char piece[JIT_MAX_LINE_BYTES + 1];
	size_t length;

	if (!map)
		return;
	map->generation = maps->generation;
	if (!file || fseeko(file, map->read_bytes, SEEK_SET))
		return;
	while (map->read_bytes < MAX_MAP_BYTES && maps->held_bytes < JIT_MAX_HELD_BYTES &&
	       (length = read_piece(file, piece))) {
		bool starts_line = !map->in_long_line;

		map->read_bytes += (off_t)length;
		map->in_long_line = piece[length - 1] != '\n';
		if (starts_line)
			add_symbol(maps, map, piece);
	}
}

const char *jit_function(struct jit_maps *maps, pid_t pid, uint64_t address)
{
	struct jit_map *map = map_of(maps, pid);

	if (!map)
		return NULL;
	if (map->generation != maps->generation) {
		AUTO_FCLOSE FILE *file = open_map(pid);

		jit_maps_read(maps, pid, file);
	}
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
