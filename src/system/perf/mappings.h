/*
 * Which file each process had at which address, and when. The kernel tells us of each mapping as it
 * is made, so the answer outlives the process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "system/perf/records.h"

struct mappings;

/* Returns 0 or a negative errno. */
int mappings_open(struct mappings **result);

/* Accepts NULL. */
void mappings_close(struct mappings *mappings);

/* Takes in what the kernel has told since the last call. Call it several times a second. */
void mappings_update(struct mappings *mappings);

/* The executable mapping at an address at that time, or NULL. It is valid until the next call. */
const struct mapping *mapping_at(struct mappings *mappings, pid_t pid, uint64_t address,
				 uint64_t time_ns);

/* Likewise one of a file whose name matches one of a shell's patterns. */
const struct mapping *mapping_named(struct mappings *mappings, pid_t pid,
				    const char *const *patterns, uint64_t time_ns);

/* When the process began to run the program that it had at `time_ns`, or 0 if we did not see it. */
uint64_t mappings_program_start_ns(struct mappings *mappings, pid_t pid, uint64_t time_ns);

/* The last time at which it is known to have run that program, or UINT64_MAX if it still does. */
uint64_t mappings_program_end_ns(struct mappings *mappings, pid_t pid, uint64_t time_ns);

/* The process that `pid` was forked from while we watched, or 0. */
pid_t mappings_parent(struct mappings *mappings, pid_t pid);

/* Whether the kernel has kept from us the mappings that a process had before we began to listen. */
bool mappings_were_refused(const struct mappings *mappings);
