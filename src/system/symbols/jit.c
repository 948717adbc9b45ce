#include "system/symbols/jit.h"

#include <search.h>
#include <string.h>
#include <sys/stat.h>

#include "system/symbols/root.h"
#include "system/target/proc_stat.h"

/* The target writes these files, so it must not be able to choose how much memory we take. */
#define MAX_MAPS 128
#define MAX_MAP_BYTES (256 << 20)
#define BYTES_PER_TICK (1 << 20)
#define LINE_OVERHEAD_BYTES 160 /* a line can add two ranges, each with its node in the tree */

struct range {
	uint64_t start;
	uint64_t end;
	const char *name;
};

struct jit_map {
	pid_t pid;
	uint64_t start_ns;
	unsigned int generation;
	FILE *file; /* kept open, since it may be deleted or out of reach once the process has ended
		     */
	off_t read_bytes;
	bool in_long_line; /* `read_bytes` is in the part of a line that is left out */
	size_t held_bytes;
	VEC(char *) names;
	void *ranges; /* a tree of tsearch(), in which no two overlap */
};

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static void insert(struct jit_map *map, struct range range)
{
	if (range.start < range.end)
		tsearch(xmemdup(&range, sizeof(range)), &map->ranges, compare_ranges);
}

/* Memory is reused, so the last line for an address is the one that holds. */
static void overwrite(struct jit_map *map, struct range range)
{
	for (struct range **found; (found = tfind(&range, &map->ranges, compare_ranges));) {
		AUTO_FREE struct range *old = *found;

		tdelete(old, &map->ranges, compare_ranges);
		insert(map, (struct range){ old->start, range.start, old->name });
		insert(map, (struct range){ range.end, old->end, old->name });
	}
	insert(map, range);
}

/* "START SIZE NAME", with the numbers in hexadecimal. */
static void add_symbol(struct jit_maps *maps, struct jit_map *map, char *line)
{
	uint64_t start, size;
	int at = 0;

	line[strcspn(line, "\r\n")] = '\0';
	if (sscanf(line, "%lx %lx%*[ \t]%n", &start, &size, &at) != 2 || !at || !line[at] ||
	    !size || size > UINT64_MAX - start)
		return;

	char *name = *vec_push(&map->names) = xstrdup(line + at);

	overwrite(map, (struct range){ start, start + size, name });
	map->held_bytes += strlen(name) + LINE_OVERHEAD_BYTES;
	maps->held_bytes += strlen(name) + LINE_OVERHEAD_BYTES;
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

static void map_empty(struct jit_maps *maps, struct jit_map *map)
{
	vec_each(name, &map->names)
		free(*name);
	vec_free(&map->names);
	tdestroy(map->ranges, free);
	release_file(&map->file);
	maps->held_bytes -= map->held_bytes;
	*map = (struct jit_map){ map->pid, map->start_ns, maps->generation - 1 };
}

/* When all places are taken, one that has not been used in this generation is given up. */
static struct jit_map *map_of(struct jit_maps *maps, pid_t pid)
{
	struct jit_map *map = NULL;

	vec_each(known, &maps->maps) {
		if ((*known)->pid == pid)
			return *known;
		if ((*known)->generation != maps->generation &&
		    (!map || (*known)->generation < map->generation))
			map = *known;
	}
	if (maps->maps.len < MAX_MAPS)
		map = *vec_push(&maps->maps) = xcalloc(1, sizeof(*map));
	if (map) {
		map_empty(maps, map);
		map->pid = pid;
	}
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
	       maps->recent_bytes < JIT_MAX_RECENT_BYTES && (length = read_piece(file, piece))) {
		bool starts_line = !map->in_long_line;

		map->read_bytes += (off_t)length;
		maps->recent_bytes += length;
		map->in_long_line = piece[length - 1] != '\n';
		if (starts_line)
			add_symbol(maps, map, piece);
	}
}

void jit_maps_tick(struct jit_maps *maps)
{
	maps->generation++;
	maps->recent_bytes -=
		maps->recent_bytes < BYTES_PER_TICK ? maps->recent_bytes : BYTES_PER_TICK;
}

bool jit_maps_select(struct jit_maps *maps, pid_t pid, uint64_t start_ns)
{
	struct jit_map *map = map_of(maps, pid);

	if (map && map->start_ns != start_ns) {
		map_empty(maps, map);
		map->start_ns = start_ns;
	}
	return map && map->generation != maps->generation;
}

/* Whether the file at `fd` is the one that the map was read from, with nothing taken away. */
static bool continues(const struct jit_map *map, int fd)
{
	struct stat old, new;

	return map->file && !fstat(fileno(map->file), &old) && !fstat(fd, &new) &&
	       old.st_dev == new.st_dev &&old.st_ino == new.st_ino &&new.st_size >= map->read_bytes;
}

void jit_maps_refresh(struct jit_maps *maps, pid_t pid, int inherited_root)
{
	struct jit_map *map = map_of(maps, pid);
	AUTO_CLOSE int root = root_of(pid);

	if (!map)
		return;
	if (root >= 0 || !map->file) {
		/* In a container the file has the pid that the process has there. */
		AUTO_FREE char *path =
			xasprintf("/tmp/perf-%d.map", proc_status_read_id(pid, "NSpid") ?: pid);
		int fd = root_open(root < 0 ? inherited_root : root, path, LINKS_NOT_LAST,
				   MAX_MAP_BYTES);

		if (fd >= 0 && !continues(map, fd)) {
			map_empty(maps, map);
			map->file = fdopen(fd, "r");
		} else {
			release_fd(&fd);
		}
	}
	jit_maps_read(maps, pid, map->file);
}

const char *jit_function(struct jit_maps *maps, pid_t pid, uint64_t address)
{
	struct jit_map *map = address < UINT64_MAX ? map_of(maps, pid) : NULL;
	struct range **found =
		map ? tfind(&(struct range){ address, address + 1 }, &map->ranges, compare_ranges)
		    : NULL;

	return found ? (*found)->name : NULL;
}

void jit_maps_free(struct jit_maps *maps)
{
	vec_each(map, &maps->maps) {
		map_empty(maps, *map);
		free(*map);
	}
	vec_free(&maps->maps);
}
