/* The paths of the files that waits are on, and the names of futexes in a program's own data. */
#pragma once

#include "bpf/shared.h"
#include "system/symbols/reader.h"

#define KNOWN_FILES 256

struct known_file {
	uint64_t id;
	uint64_t inode;
	char *path;
};

struct known_lock {
	uint64_t program; /* its file's id */
	uint64_t offset;
	char *name; /* NULL if it has none */
};

/* All zeros is an empty one. */
struct wait_names {
	struct known_file files[KNOWN_FILES];
	VEC(struct known_lock) locks;
	uint64_t asked_ns; /* how long the reader has been waited for */
};

void wait_names_add_file(struct wait_names *names, const struct root_file *file);

/* These two return NULL for what has no name. It is theirs, and holds until the next is added. */
char *wait_names_path(const struct wait_names *names, uint64_t id);
char *wait_names_lock(struct wait_names *names, uint64_t program, uint64_t offset);

void wait_names_free(struct wait_names *names);
