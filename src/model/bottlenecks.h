/* The roots of waits: what a thread was doing while others of the target waited for it. */
#pragma once

#include "model/waits.h"

#define ON_CPU REASON_COUNT /* in place of a reason */

/* What a thread is doing. It owns its texts. */
struct activity {
	char comm[COMM_SIZE];
	char syscall[SYSCALL_NAME_SIZE]; /* empty in no call */
	enum reason reason;
	bool is_unsampled; /* it is on a CPU, and its call is not known */
	char *path;	   /* of the call's file, or NULL */
	char *lock;	   /* the name of the lock that it waits for, or NULL */
};

/* Threads that waited alike. At depth 1 they waited for the root, and at 2 for those of 1. */
struct queue {
	struct activity activity;
	int depth;
	double queued_ns;
};

#define MOST_DEPTH 6
#define LISTED_QUEUES 8

struct bottleneck {
	struct activity root; /* a text is missing unless it held for most of the time */
	double busy;	      /* the share of the trace in which somebody was behind it */
	double queued_ns;
	VEC(struct queue) chain; /* by depth, and then the largest first */
};

struct bottlenecks {
	bool followed;		     /* false under --light, and in a result of release 0.1.0 */
	VEC(struct bottleneck) list; /* the busiest first */
};

/* The length of a thread's name without the number that tells it from its peers. */
size_t comm_stem_length(const char *comm);

/* Orders names by that much of them, where a `*` may stand for the number. */
int comm_compare_stems(const char *left, const char *right);

struct activity activity_copy(const struct activity *activity);
void activity_free(struct activity *activity);

/* Whether its thread lacks only a CPU, or has one. Then its name tells more than its call does. */
static inline bool activity_is_runnable(const struct activity *activity)
{
	return activity->reason == ON_CPU || activity->reason <= REASON_THROTTLED;
}

/* Roots that compare equal are one bottleneck. */
int activity_compare_roots(const struct activity *left, const struct activity *right);

/* Adds a copy to the chain, or to the time of a queue that is like it. */
void bottleneck_add_queue(struct bottleneck *bottleneck, const struct queue *queue);

/* Orders them and their chains, and drops the least. */
void bottlenecks_rank(struct bottlenecks *bottlenecks);

/* Adds copies of `part`, which was this share of the time of both. */
void bottlenecks_merge(struct bottlenecks *whole, const struct bottlenecks *part, double share);

/* How many of the first are worth telling. The others are kept since later intervals may add to
 * them. */
size_t bottlenecks_worth_telling(const struct bottlenecks *bottlenecks);

void bottlenecks_free(struct bottlenecks *bottlenecks);
