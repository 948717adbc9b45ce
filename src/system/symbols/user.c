#include "system/symbols/user.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "model/result.h"
#include "system/perf/mappings.h"
#include "system/symbols/binary.h"
#include "system/symbols/jit.h"

#define MAX_USER_FRAMES 256
#define MAX_FILES 768 /* each holds a descriptor or two */
#define MAX_ANCESTORS 16
#define SHORT_STACK 3
#define UNNAMED_IN "[in "

struct file {
	uint64_t inode;
	char *path;
	struct binary *binary; /* NULL if it could not be opened */
};

struct user_symbols {
	struct mappings *mappings;
	struct jit_maps jit;
	VEC(struct file) files;
};

int user_symbols_open(struct user_symbols **result)
{
	struct mappings *mappings;
	int code = mappings_open(&mappings);

	if (!code) {
		*result = xcalloc(1, sizeof(**result));
		(*result)->mappings = mappings;
	}
	return code;
}

void user_symbols_close(struct user_symbols *symbols)
{
	if (!symbols)
		return;
	vec_each(file, &symbols->files) {
		binary_close(file->binary);
		free(file->path);
	}
	vec_free(&symbols->files);
	jit_maps_free(&symbols->jit);
	mappings_close(symbols->mappings);
	free(symbols);
}

void user_symbols_update(struct user_symbols *symbols)
{
	mappings_update(symbols->mappings);
	symbols->jit.generation++;
}

/* The target controls the path, so the file is opened only once it proves to be the mapped one. */
static int open_checked(const char *path, uint64_t inode)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat file;

	if (handle < 0 || fstat(handle, &file) || !S_ISREG(file.st_mode) || file.st_ino != inode)
		return -1;

	AUTO_FREE char *same = xasprintf("/proc/self/fd/%d", handle);

	return open(same, O_RDONLY | O_CLOEXEC);
}

/* An exited process has no /proc/PID/root, so try its ancestors', which is usually the same. */
static int open_mapped(struct user_symbols *self, pid_t pid, const struct mapping *mapping)
{
	AUTO_FREE char *mapped =
		xasprintf("/proc/%d/map_files/%lx-%lx", pid, mapping->start, mapping->end);
	int fd = open_checked(mapped, mapping->inode);

	for (int i = 0; fd < 0 && pid && i < MAX_ANCESTORS;
	     i++, pid = mappings_parent(self->mappings, pid)) {
		AUTO_FREE char *path = xasprintf("/proc/%d/root%s", pid, mapping->path);

		fd = open_checked(path, mapping->inode);
	}
	return fd < 0 ? open_checked(mapping->path, mapping->inode) : fd;
}

static struct binary *binary_of(struct user_symbols *self, pid_t pid, const struct mapping *mapping)
{
	if (!mapping || !mapping->inode)
		return NULL;
	vec_each(file, &self->files)
		if (file->inode == mapping->inode && !strcmp(file->path, mapping->path))
			return file->binary;
	if (self->files.len >= MAX_FILES)
		return NULL;

	int fd = open_mapped(self, pid, mapping);
	struct binary *binary = fd < 0 ? NULL : binary_open(fd, mapping->path);

	*vec_push(&self->files) = (struct file){ mapping->inode, xstrdup(mapping->path), binary };
	return binary;
}

/* A return address points past its call, so the byte before it is the one to look up. */
static size_t unwind(struct user_symbols *self, const struct user_stack *stack, uint64_t *frames)
{
	struct frame_registers registers = stack->registers;
	size_t depth = 0;

	while (depth < MAX_USER_FRAMES) {
		uint64_t address = (frames[depth++] = registers.at[0]) - 1;
		const struct mapping *mapping =
			mapping_at(self->mappings, stack->pid, address, stack->time_ns);
		struct binary *binary = binary_of(self, stack->pid, mapping);

		if (!binary || !binary_unwind(binary, address - mapping->start + mapping->offset,
					      stack, &registers))
			break;
	}
	return depth;
}

/* The caller frees it. Returns NULL for an address that holds no code. */
static char *name_of(struct user_symbols *self, const struct user_stack *stack, uint64_t address)
{
	const struct mapping *mapping =
		mapping_at(self->mappings, stack->pid, address, stack->time_ns);
	struct binary *binary = binary_of(self, stack->pid, mapping);

	if (!mapping)
		return NULL;

	const char *name =
		binary ? binary_function(binary, address - mapping->start + mapping->offset)
		       : jit_function(&self->jit, stack->pid, address);

	if (name)
		return xstrdup(name);
	if (mapping->inode)
		return xasprintf(UNNAMED_IN "%s]", basename(mapping->path));
	return xstrdup(*mapping->path == '[' ? mapping->path : "[unknown]");
}

bool user_symbols_print(struct user_symbols *symbols, const struct user_stack *stack, FILE *out)
{
	uint64_t unwound[MAX_USER_FRAMES];
	size_t depth = stack->bytes ? unwind(symbols, stack, unwound) : 0;
	const uint64_t *frames = unwound;
	char *names[MAX_USER_FRAMES];
	size_t named = 0;

	/* A JIT's code has no unwind tables, so frame pointers may get further than DWARF did. */
	if (depth <= SHORT_STACK && stack->depth > depth) {
		frames = stack->frames;
		depth = stack->depth;
	}
	/* Without frame pointers the walk runs on into data. Nothing after that can be believed. */
	while (named < depth && (names[named] = name_of(symbols, stack, frames[named] - 1)))
		named++;
	for (size_t i = named; i-- > 0;) {
		AUTO_FREE char *safe = text_safe(names[i]);

		/* A run of frames without names says no more than one does. */
		if (!i || strncmp(names[i], UNNAMED_IN, strlen(UNNAMED_IN)) ||
		    strcmp(names[i], names[i - 1]))
			fprintf(out, "%s" FRAME_END, safe);
		free(names[i]);
	}
	return named >= SHORT_STACK;
}
