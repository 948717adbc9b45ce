/* What is at stake in a stall. Such a finding names that time, and promises no CPU time. */
#pragma once

#include "analysis/advice/ledger.h"

/* The time of one reason, over the rows that a rule chose. */
struct stake {
	enum reason reason;
	double ns;
	double calls;		   /* of those rows, the ones that waited */
	const struct row *largest; /* NULL if the waits in no call are */
	double largest_ns;
	double queued_ns; /* behind bottlenecks that are such a stall */
	double cpu_ns;	  /* that goes with the stalls, and that their cure saves too */
};

/* All of a reason's time, in calls and outside them. */
struct stake stake_of(const struct ledger *ledger, enum reason reason);

void stake_add_row(struct stake *stake, const struct row *row, double share);

/* Adds what was behind the bottlenecks of its reason, in these calls, or for NULL in any. */
void stake_add_queues(struct stake *stake, const struct ledger *ledger, const char *const *calls);

/* Of the stalls of this reason, those that were themselves behind a bottleneck on the disk. */
double behind_disk_ns(const struct ledger *ledger, enum reason reason);

/* Adds a finding if the stake is worth it. `unwon_ns` of it is not this cure's to win. */
void propose_stall(struct ledger *ledger, struct stake stake, double unwon_ns);
