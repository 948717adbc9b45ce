/*
 * What the census and the glimpses of --light saw of waits. A thread is restless between two
 * censuses if it has run between them.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "model/windows.h"

/* A restless thread's time asleep is known exactly, and so is its time as runnable. */
#define POOL_COUNT 2
#define pool_of(absence) ((absence) != ABSENT_ASLEEP)

/* The threads of one lane, absent from their CPUs in one way, in one row. */
struct sighting {
	uint32_t row; /* NO_ROW outside a call */
	uint32_t lane;
	enum absence absence;
	double certain_ns;	 /* while they were not restless */
	double met_ns;		 /* what the times stand for that a census met them so */
	struct measure glimpsed; /* its products are with the pool's time in the same glimpse */
};

/* The time that the restless threads of one lane were asleep, or were runnable. */
struct pool {
	double ns;
	double met_ns; /* this and the rest are over all its sightings */
	double met_squares;
	struct measure glimpsed;
};

struct census_evidence {
	VEC(struct sighting) sightings; /* ascending by row, lane and absence */
	struct pool pools[LANE_COUNT][POOL_COUNT];
	double glimpsed_turns; /* how often a thread got a CPU in a glimpse */
	double patching_ns;    /* our CPU time in attaching and detaching for glimpses */
	double tool_ns;	       /* the CPU time of the tool itself */
};

/* One sighting's time in one glimpse. */
struct glimpsed {
	struct sighting key;
	double ns;
};

/* For these three, `key` needs only its row, its lane and its absence. */
void census_add_certain(struct census_evidence *census, struct sighting key, double ns);
void census_add_met(struct census_evidence *census, struct sighting key, double ns);
void census_add_glimpse(struct census_evidence *census, const struct glimpsed *parts, size_t count);
