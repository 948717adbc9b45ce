#include "system/symbols/perf_maps.h"

#include <errno.h>
#include <sys/stat.h>

#include "system/symbols/root.h"
#include "system/target/proc_stat.h"

#define MAX_MAPS 128
#define PATH "a perf map"

struct perf_map {
	pid_t pid;
	uint64_t start_ns;
	unsigned int generation; /* in which it was last brought up to date */
	int fd; /* kept open, since it may be deleted or out of reach once the process has ended */
	off_t size;
	bool is_due; /* the reader has been asked for its new lines, and has not answered */
	struct read_file file;
};

void perf_maps_tick(struct perf_maps *maps)
{
	maps->generation++;
}

/* When all places are taken, one that has not been used in this generation is given up. */
static struct perf_map *place_for(struct perf_maps *self, pid_t pid)
{
	struct perf_map *oldest = NULL;

	vec_each(map, &self->maps) {
		if (map->pid == pid)
			return map;
		if (map->generation != self->generation &&
		    (!oldest || map->generation < oldest->generation))
			oldest = map;
	}
	if (self->maps.len == MAX_MAPS)
		return oldest;
	*vec_push(&self->maps) = (struct perf_map){ .fd = -1 };
	return &self->maps.at[self->maps.len - 1];
}

/* Whether `now` is the file that the map was read from, with nothing taken away. */
static bool continues(const struct perf_map *map, const struct stat *now)
{
	struct stat old;

	return !fstat(map->fd, &old) && old.st_dev == now->st_dev && old.st_ino == now->st_ino &&
	       now->st_size >= map->size;
}

static void find_file(struct perf_maps *self, struct perf_map *map)
{
	AUTO_CLOSE int root = root_of(map->pid);
	struct stat facts;

	if (root < 0 && map->fd >= 0)
		return;
	if (root < 0)
		root = mapped_files_inherited_root(self->files, map->pid);

	/* In a container the file has the pid that the process has there. */
	AUTO_FREE char *path =
		xasprintf("/tmp/perf-%d.map", proc_status_read_id(map->pid, "NSpid") ?: map->pid);
	AUTO_CLOSE int fd = root_open(root, path, LINKS_NOT_LAST, MAX_PERF_MAP_BYTES);

	self->files->was_refused |= fd < 0 && errno == EACCES;
	if (fstat(fd, &facts))
		return;
	if (!continues(map, &facts)) {
		release_fd(&map->fd);
		map->fd = take_fd(&fd);
		map->file = answers_new_file(self->files->answers,
					     MAX_MAPPED_FILES + (uint32_t)(map - self->maps.at));
	}
	map->size = facts.st_size;
}

/* If an answer has been dropped, nobody knows what has changed. */
static void read_new_lines(struct answers *answers, struct perf_map *map)
{
	struct read_file *file = &map->file;
	enum reply reply =
		answers_ask(answers, file, PATH, (struct question){ ASK_PERF_MAP }, &map->fd, 1);
	enum growth growth = map->is_due ? GROWTH_OVERWRITTEN : answers->reader.answer.growth;

	map->is_due = reply == REPLY_LATE;
	if (reply != REPLY_KNOWN)
		return;
	file->life = answers->reader.life + 1;
	if (growth != GROWTH_NONE)
		file->version = ++answers->serials;
	if (growth == GROWTH_OVERWRITTEN)
		file->named_version = file->version;
}

const char *perf_maps_function(struct perf_maps *maps, pid_t pid, uint64_t start_ns,
			       uint64_t address)
{
	struct answers *answers = maps->files->answers;
	struct perf_map *map = place_for(maps, pid);

	if (!map)
		return NULL;
	if (map->pid != pid || map->start_ns != start_ns) {
		release_fd(&map->fd);
		*map = (struct perf_map){ pid, start_ns, maps->generation - 1, -1 };
	}

	bool is_stale = map->generation != maps->generation;

	map->generation = maps->generation;
	if (is_stale)
		find_file(maps, map);
	if (map->fd < 0)
		return NULL;
	if (is_stale || map->is_due || !answers_hold(answers, &map->file))
		read_new_lines(answers, map);

	const struct frame_answer *frame = answers_frame(answers, &map->file, PATH, address, false);

	return frame ? frame->name : NULL;
}

void perf_maps_free(struct perf_maps *maps)
{
	vec_each(map, &maps->maps)
		release_fd(&map->fd);
	vec_free(&maps->maps);
}
