/* What the kernel says of mappings and processes, in a perf ring and in /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode; /* 0 if it is no file's */
	uint64_t time_ns;
	char *path; /* as its process sees it */
};

enum record_kind {
	RECORD_OTHER, /* a thread's, one of another type, or one too short for its type */
	RECORD_MAPPING,
	RECORD_EXEC,
	RECORD_FORK,
	RECORD_EXIT, /* of a process's first thread, which the others may outlive */
};

struct record {
	enum record_kind kind;
	pid_t pid;
	pid_t parent; /* of a fork */
	uint64_t time_ns;
	struct mapping mapping; /* the caller frees its path */
};

/* The event must have sample_id_all and only PERF_SAMPLE_TIME, so that a time ends each record. */
struct record_ring {
	const char *data;
	size_t size;
	uint64_t tail; /* these two only grow, and are at most `size` apart */
	uint64_t head;
};

/* Takes the record at the tail. Returns false if there is no whole one. */
bool record_next(struct record_ring *ring, struct record *record);

/*
 * Returns whether a line of /proc/PID/maps is of an executable mapping. If so it fills all but the
 * time, and the caller frees the path.
 */
bool mapping_parse(const char *line, struct mapping *mapping);
