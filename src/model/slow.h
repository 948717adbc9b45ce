/* The single calls of --slowest and --slower-than. */
#pragma once

#include <stdint.h>

#include "model/group.h"
#include "model/waits.h"

#define USUAL_SLOW_CALLS 1000
#define MAX_SLOW_CALLS 10000
#define FUNCTION_NAME_SIZE 64

struct slow_limits {
	unsigned int most;
	uint64_t least_ns; /* 0 if calls compete by CPU time plus stall, and not by their whole time
			    */
};

enum slow_end {
	END_RETURNED,
	END_EXITED, /* its thread ended in it */
	END_IN_PROGRESS,
	SLOW_END_COUNT
};

extern const char *const slow_end_names[SLOW_END_COUNT];

/* A call's longest wait: a sleep, and then a time as runnable. */
struct longest_wait {
	double after_ns; /* the call's start */
	double sleep_ns;
	double runq_ns;
};

/* It owns its texts. */
struct slow_call {
	char syscall[SYSCALL_NAME_SIZE];
	int abi;
	uint32_t row;	    /* in evidence, the number of its tally, or 0 */
	struct group about; /* its thread, and its file or peer */
	int64_t start_ns;  /* from the result's start; below 0 if it began in an earlier interval */
	bool start_unseen; /* it began before tracing did, and counts from then */
	double total_ns;
	double wait_ns;
	double stall_ns;    /* of wait_ns */
	enum reason reason; /* of most of its wait, if it has one */
	struct longest_wait longest;
	bool has_waker;
	struct waker waker; /* of its longest sleep */
	int waker_tid;
	double woken_after_ns;
	enum slow_end end;
	int64_t result;			   /* this and the next are of a call that returned */
	char error[ERRNO_NAME_SIZE];	   /* empty unless it failed */
	char function[FUNCTION_NAME_SIZE]; /* of the kernel, where most of its samples hit; or empty
					    */
	char *frames;	 /* as in a struct flame_stack, but only the program's; NULL for none */
	uint32_t caller; /* which of them, from 1, is most the program's own; 0 if none is */
};

struct slow_calls {
	struct slow_limits limits; /* `most` is 0 if none were asked for */
	uint64_t left_out; /* the calls of at least `least_ns` for which there was no room */
	VEC(struct slow_call) calls;
};

/* What a call competes by. It is 0 for one that was mostly idle, if that does not count. */
double slow_call_worth_ns(const struct slow_call *call, struct slow_limits limits);

/*
 * Drops each call in progress that the list also has at a later moment, keeps the worthiest of the
 * rest, and orders them, the longest first.
 */
void slow_calls_trim(struct slow_calls *slow);

/* Adds copies of `more`, which counts its times from `later_ns` after `slow`, and trims it. */
void slow_calls_add(struct slow_calls *slow, const struct slow_calls *more, int64_t later_ns);

void slow_call_free(struct slow_call *call);
void slow_calls_free(struct slow_calls *slow);
