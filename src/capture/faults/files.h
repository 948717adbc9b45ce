/* Adding up sampled faults by their file and kind, in bounded memory. */
#pragma once

#include "bpf/shared.h"
#include "model/evidence.h"

/* When it has so many, the half with the fewest events become OTHER_FILES. */
#define MOST_FAULT_FILES 8192

/* All zeros is an empty one. */
struct fault_files {
	void *tree; /* for tsearch() */
	size_t count;
};

/*
 * Its minor faults count `scale` times. If it is from a window, `window` is all that that stands
 * for: faults come in phases, so a window is hardly worth more than one sample.
 */
void fault_files_add(struct fault_files *files, const struct fault_event *event, double scale,
		     double window);

/* Moves all into evidence that has none. */
void fault_files_take(struct fault_files *files, struct fault_evidence *evidence);
