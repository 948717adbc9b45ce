/* A row's wait, by its reasons and by who ended it. */
#pragma once

#include "base/memory.h"
#include "model/reasons.h"
#include "model/syscalls.h"

enum woken_by {
	WOKEN_BY_OTHER, /* all that a list had no room for */
	WOKEN_BY_TASK,
	WOKEN_BY_TIMER,
	WOKEN_BY_INTERRUPT,
	WOKEN_BY_COUNT
};

extern const char *const woken_by_names[WOKEN_BY_COUNT];

#define COMM_SIZE 64 /* holds a thread's name as safe text */

/* Only a task has the next four. */
struct waker {
	enum woken_by by;
	char comm[COMM_SIZE];
	int pid; /* 0 for several, and for a process that our pid namespace cannot see */
	char syscall[SYSCALL_NAME_SIZE]; /* empty if it was in no call */
	bool in_target;
	double sum_ns; /* of the sleeps that it ended */
	int threads; /* the most of one process that were seen to wake others under this name, or 0
		      */
};

typedef VEC(struct waker) waker_list;

struct wait_part {
	enum reason reason;
	double sum_ns;
	double ci95_ns;	   /* of the sum */
	waker_list wakers; /* without their pids, so that a server's workers are one */
};

struct waits {
	bool has_parts; /* false if the reasons were not measured */
	double calls;	/* those that waited; NAN if they were not counted */
	VEC(struct wait_part) parts;
	waker_list wakers;
};

/* For qsort(): by all but the sum. */
int waker_compare_keys(const void *left, const void *right);

/* The entry for a reason, which is added with no time if it is not there. */
struct wait_part *waits_entry(struct waits *waits, enum reason reason);

/* A reason that the list lacks took no time. Without parts, the figures are NAN. */
struct wait_part waits_find(const struct waits *waits, enum reason reason);

/* The sum of the stalls, or NAN without parts. */
double waits_stall_ns(const struct waits *waits);

/* What a part's wakers in the target ended. */
double wait_part_ended_within_ns(const struct wait_part *part);

/* Appends `more`'s time and wakers to `waits`, which then needs waits_rank(). */
void waits_add(struct waits *waits, const struct waits *more);

/*
 * Adds up equal wakers and orders all lists, the largest first. It drops what has no time, and
 * gathers the wakers past a list's ten largest into one.
 */
void waits_rank(struct waits *waits);

void waits_free(struct waits *waits);
