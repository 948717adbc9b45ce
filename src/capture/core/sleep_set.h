/* Naming the reasons and wakers of sampled sleeps, and adding up those that are alike. */
#pragma once

#include "bpf/shared.h"
#include "model/evidence.h"
#include "system/symbols/kernel.h"

#define MOST_WAKING_THREADS 512 /* that are told apart */

struct waking_thread {
	char comm[COMM_SIZE];
	int pid;
	uint32_t tid;
};

/* Its owner sets `symbols`, and zeroes the rest. */
struct sleep_set {
	const struct kernel_symbols *symbols;
	size_t count;
	void *tree;			   /* for tsearch() */
	struct meaning *meanings;	   /* one for each symbol, filled when it is needed */
	VEC(struct waking_thread) threads; /* ascending */
};

/* Past so many sums a new waker loses its pid and a fault its site, and past twice as many its
 * name. */
#define NAMED_SLEEP_SUMS 16384

/* These two only name a sleep. The second needs one whose waking was seen. */
enum reason sleep_set_reason(struct sleep_set *set, const struct sleep_event *event);
struct waker sleep_set_waker(struct sleep_set *set, const struct sleep_event *event);

void sleep_set_add(struct sleep_set *set, const struct sleep_event *event);

/* For a sleep that it took luck to see at all, however long it was. */
void sleep_set_add_drawn(struct sleep_set *set, const struct sleep_event *event, double weight_ns);

/* Moves all sums into an empty list. */
void sleep_set_take(struct sleep_set *set, struct sleep_evidence *sleeps);

void sleep_set_free(struct sleep_set *set);

/* What the sleeper's frames show. */
struct sleep_signs sleep_set_signs(struct sleep_set *set, const struct sleep_event *event);
