/* Walking through the instants, and at each from every sleeper to the root of its wait. */
#pragma once

#include "model/evidence.h"

/* One thread that waited for a root at one instant. */
struct behind {
	uint32_t instant;
	uint16_t activity; /* its own */
	uint16_t root;
	int depth; /* as in a struct queue */
};

/* Calls `visit` for each, in the order of the instants. It leaves out those with lost waits. */
void graph_walk(const struct root_evidence *evidence,
		void (*visit)(void *context, struct behind behind), void *context);
