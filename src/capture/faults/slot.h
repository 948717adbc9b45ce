/* Weighing the samples of minor faults that one slot of time has brought. */
#pragma once

#include "capture/faults/files.h"

/* All zeros is an empty one, in which faults are sampled throughout. */
struct fault_slot {
	VEC(struct fault_event) events;
	bool has_gaps;
	double window_scale; /* the slot's length over its window's, once that has closed */
};

/* Moves its events to `files`. */
void fault_slot_empty(struct fault_slot *slot, struct fault_files *files);
