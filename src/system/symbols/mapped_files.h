/*
 * The files behind mappings. A file can be written anew in place, so its inode does not say which.
 */
#pragma once

#include "base/memory.h"
#include "system/perf/mappings.h"
#include "system/symbols/answers.h"

#define MAX_MAPPED_FILES 768 /* each holds a descriptor, and the reader's slot of its index */

struct mapped_file;

struct missing_file {
	pid_t pid;
	uint64_t start;
};

/* Its owner sets the first two, and zeroes the rest. */
struct mapped_files {
	struct mappings *mappings;
	struct answers *answers;
	bool was_refused; /* we may not read one of the target's files */
	VEC(struct mapped_file) files;
	VEC(struct missing_file) missing; /* emptying it lets them be looked for again */
};

/*
 * What the mapping's file held when the process ran it at `time_ns`, or NULL if that is not
 * known. It is valid until the next call. Calls should come in the order of their times.
 * `mapping` must be a copy, since this takes in new mappings.
 */
const struct read_file *mapped_binary(struct mapped_files *files, pid_t pid,
				      const struct mapping *mapping, uint64_t time_ns);

/* A descriptor of the mapping's file, which stays `files`', or -1. It is valid until the next call.
 */
int mapped_descriptor(struct mapped_files *files, pid_t pid, const struct mapping *mapping);

/* The root of the process's nearest ancestor that still runs, or else ours. See root.h. */
int mapped_files_inherited_root(struct mapped_files *files, pid_t pid);

void mapped_files_free(struct mapped_files *files);
