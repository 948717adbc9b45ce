#include "system/reader/jit.h"

#include <search.h>
#include <string.h>

#define BYTES_PER_TICK (1 << 20)
#define LINE_OVERHEAD_BYTES 160 /* a line can add two ranges, each with its node in the tree */

struct range {
	uint64_t start;
	uint64_t end;
	const char *name;
};

struct jit_map {
	enum growth growth; /* in the latest reading */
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

		map->growth = GROWTH_OVERWRITTEN;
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

	map->growth = map->growth ?: GROWTH_ADDED;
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

static struct jit_map *map_at(struct jit_maps *maps, size_t index)
{
	while (maps->maps.len <= index)
		(void)vec_push(&maps->maps);
	return &maps->maps.at[index];
}

void jit_maps_forget(struct jit_maps *maps, size_t index)
{
	struct jit_map *map = map_at(maps, index);

	vec_each(name, &map->names)
		free(*name);
	vec_free(&map->names);
	tdestroy(map->ranges, free);
	maps->held_bytes -= map->held_bytes;
	*map = (struct jit_map){ 0 };
}

enum growth jit_maps_read(struct jit_maps *maps, size_t index, FILE *file)
{
	struct jit_map *map = map_at(maps, index);
	char piece[JIT_MAX_LINE_BYTES + 1];
	size_t length;

	map->growth = GROWTH_NONE;
	if (!file || fseeko(file, map->read_bytes, SEEK_SET))
		return GROWTH_NONE;
	while (map->read_bytes < MAX_PERF_MAP_BYTES && maps->held_bytes < JIT_MAX_HELD_BYTES &&
	       maps->recent_bytes < JIT_MAX_RECENT_BYTES && (length = read_piece(file, piece))) {
		bool starts_line = !map->in_long_line;

		map->read_bytes += (off_t)length;
		maps->recent_bytes += length;
		map->in_long_line = piece[length - 1] != '\n';
		if (starts_line)
			add_symbol(maps, map, piece);
	}
	return map->growth;
}

void jit_maps_tick(struct jit_maps *maps)
{
	maps->recent_bytes -=
		maps->recent_bytes < BYTES_PER_TICK ? maps->recent_bytes : BYTES_PER_TICK;
}

const char *jit_function(struct jit_maps *maps, size_t index, uint64_t address)
{
	struct range **found = address < UINT64_MAX
				       ? tfind(&(struct range){ address, address + 1 },
					       &map_at(maps, index)->ranges, compare_ranges)
				       : NULL;

	return found ? (*found)->name : NULL;
}

void jit_maps_free(struct jit_maps *maps)
{
	for (size_t index = 0; index < maps->maps.len; index++)
		jit_maps_forget(maps, index);
	vec_free(&maps->maps);
}
