/* How a trace has begun, and why a wait for it has ended. */
#pragma once

#include <sys/types.h>

#include "model/result.h"

enum counting {
	COUNTING_RAW,
	COUNTING_CLASSIC,
	COUNTING_MAY_SKIP,
};

/* For the `Tracing` line, and for `doctor`. */
struct capture_scope {
	enum engine engine;
	enum probe_type probe_type; /* PROBE_AUTO without probes */
	enum counting counting;
	bool samples;
	unsigned int processes;
	pid_t thread; /* an id given as a process that was a thread's, or 0 */
	pid_t owner;  /* the process of that thread, which is traced instead */
};

enum capture_event {
	CAPTURE_TIME_UP,
	CAPTURE_TARGET_GONE,
	CAPTURE_WOKEN, /* the caller's descriptor became readable */
};
