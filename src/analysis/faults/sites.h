/* The faults of an interval by their kind and file, while the evidence is divided among those. */
#pragma once

#include "analysis/place.h"
#include "model/evidence.h"

/* What the evidence has of one kind of fault on one file. */
struct site {
	struct fault_row row;
	double sampled; /* the count, before it is fitted to the exact total */
	double squares;
	double slowed;	/* as in struct fault_samples */
	double guessed; /* for one that was not sampled: its share of the samples of CPU time */
	double timer_samples;
	double in_part[PART_COUNT]; /* samples of CPU time */
};

struct division {
	const struct fault_evidence *evidence;
	VEC(struct site) sites;
	uint32_t *indices;   /* by file, kind and being major: 1 + its place in `sites`, or 0 */
	struct site unsited; /* its time is shared out by the counts */
};

/* Frees what it holds but for the sites' rows. */
void division_free(struct division *self);
struct division division_begin(const struct fault_evidence *evidence);

/* `id` is a file's, as in a site. The pointer holds until the next site is added. */
struct site *site_of(struct division *self, uint64_t id, enum fault_kind kind, bool major);

/* Likewise for the site of a sample or a sleep, but NULL if that has not been added. */
const struct site *known_site(const struct division *self, uint64_t site, bool major);

/* Whether a sample of CPU time is of a fault outside calls. */
bool is_in_fault(const struct stack *stack, const enum frame_role *roles);
