/* Why a call waits, and which reason a kernel function stands for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/parts.h"

/* Where the frames of one stack stand for several, the first in this order holds. */
enum reason {
	REASON_CPU,
	REASON_THROTTLED,
	REASON_STOPPED,
	REASON_MEMORY,
	REASON_SCANNER,
	REASON_LOCK,
	REASON_KERNEL,
	REASON_DISK,
	REASON_MUTEX,
	REASON_FULL,
	REASON_INPUT,
	REASON_POLL,
	REASON_FUTEX,
	REASON_TIMER,
	REASON_CHILD,
	REASON_SIGNAL,
	REASON_OTHER,
	REASON_COUNT
};

#define for_each_reason(reason) for (enum reason(reason) = 0; (reason) < REASON_COUNT; (reason)++)

extern const char *const reason_names[REASON_COUNT];

/* REASON_OTHER for a name that this release does not have. */
enum reason reason_named(const char *name);

/* Whether work that was asked for is held up. Otherwise the thread waits for an event. */
bool reason_is_stall(enum reason reason);

/* REASON_OTHER if no rule knows the function, and for NULL. */
enum reason reason_of_function(const char *function);

/* Whether a function belongs to a block device, or to a file system that keeps its data on one. */
bool is_storage_function(const char *function);

/* What the frames of a sleeper's stack have shown so far. */
struct sleep_signs {
	enum reason named;
	bool in_storage;
};

#define NO_SLEEP_SIGNS ((struct sleep_signs){ REASON_OTHER })

/* Adds a frame, by what the two functions above say of it. */
void sleep_signs_add(struct sleep_signs *signs, enum reason reason, bool is_storage);

/* `flags` are the stack's. */
enum reason sleep_reason(struct sleep_signs signs, uint32_t flags);

/* Whether a waking under this function is the work of a timer that has expired. */
bool runs_timers(const char *function);
