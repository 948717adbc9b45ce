/* The waits of one interval that cover an instant, in bounded memory. */
#pragma once

#include "model/evidence.h"

struct logged_wait {
	uint64_t from_ns; /* it covers the instants after this, up to and with the next */
	uint64_t to_ns;
	struct wait_span span; /* but for its instants */
};

/* All zeros but `shift` and `start_ns` is an empty one. */
struct wait_log {
	uint32_t shift; /* as in struct roots_control; it grows as the log does */
	uint64_t start_ns;
	VEC(struct logged_wait) waits;
	double covered; /* the instants of all those */
	VEC(struct activity) activities;
	void *tree; /* of their numbers, for tsearch() */
};

/* The number of an activity, which is copied if it is new. Past a limit, it loses its texts. */
uint16_t wait_log_activity(struct wait_log *log, struct activity activity);

void wait_log_add(struct wait_log *log, struct logged_wait wait);

/* Moves all to the evidence. The waits from `lost_from_ns` to `lost_to_ns` may be missing. */
void wait_log_take(struct wait_log *log, uint64_t end_ns, uint64_t lost_from_ns,
		   uint64_t lost_to_ns, struct root_evidence *evidence);
