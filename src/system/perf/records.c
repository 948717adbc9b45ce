#include "system/perf/records.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/memory.h"

struct mmap2_body {
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

/* The body of a fork or an exit. It serves for an exec too, which also starts with the pid. */
struct task_body {
	uint32_t pid, parent, tid, parent_tid;
};

static void copy_out(const struct record_ring *ring, uint64_t from, void *to, size_t size)
{
	size_t at = from % ring->size;
	size_t first = size < ring->size - at ? size : ring->size - at;

	memcpy(mempcpy(to, ring->data + at, first), ring->data, size - first);
}

static enum record_kind kind_of(struct perf_event_header header, const void *body, size_t size)
{
	const struct mmap2_body *map = body;
	const struct task_body *task = body;

	if (header.type == PERF_RECORD_MMAP2 && size > sizeof(*map) &&
	    map->start + map->length > map->start)
		return RECORD_MAPPING;
	if (size < sizeof(*task))
		return RECORD_OTHER;
	if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC)
		return RECORD_EXEC;
	if (header.type == PERF_RECORD_FORK && task->pid == task->tid)
		return RECORD_FORK;
	if (header.type == PERF_RECORD_EXIT && task->pid == task->tid)
		return RECORD_EXIT;
	return RECORD_OTHER;
}

bool record_next(struct record_ring *ring, struct record *record)
{
	struct perf_event_header header;
	const size_t least = sizeof(header) + sizeof(record->time_ns);

	if (ring->head - ring->tail < least)
		return false;
	copy_out(ring, ring->tail, &header, sizeof(header));
	if (header.size < least || header.size > ring->head - ring->tail)
		return false;

	size_t size = header.size - least;
	AUTO_FREE void *body = xcalloc(size + 1, 1); /* the extra byte terminates a path */
	const struct mmap2_body *map = body;
	const struct task_body *task = body;

	copy_out(ring, ring->tail + sizeof(header), body, size);
	*record = (struct record){ .kind = kind_of(header, body, size) };
	copy_out(ring, ring->tail + sizeof(header) + size, &record->time_ns,
		 sizeof(record->time_ns));
	ring->tail += header.size;
	if (record->kind != RECORD_OTHER)
		record->pid = (pid_t)task->pid;
	if (record->kind == RECORD_FORK)
		record->parent = (pid_t)task->parent;
	if (record->kind == RECORD_MAPPING)
		record->mapping = (struct mapping){
			.start = map->start,
			.end = map->start + map->length,
			.offset = map->offset,
			.device = makedev(map->major, map->minor),
			.inode = map->inode,
			.time_ns = record->time_ns,
			.path = xstrdup(map->path),
		};
	return true;
}

bool mapping_parse(const char *line, struct mapping *mapping)
{
	char rights[5] = "";
	unsigned int major, minor;
	int path = 0;

	if (sscanf(line, "%lx-%lx %4s %lx %x:%x %lu %n", &mapping->start, &mapping->end, rights,
		   &mapping->offset, &major, &minor, &mapping->inode, &path) != 7 ||
	    rights[2] != 'x' || mapping->start >= mapping->end)
		return false;
	mapping->device = makedev(major, minor);
	mapping->path = xasprintf("%.*s", (int)strcspn(line + path, "\n"), line + path);
	return true;
}
