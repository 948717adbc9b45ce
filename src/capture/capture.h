/*
 * Capturing the evidence of one trace: capture_open(), capture_start(), then capture_wait() and
 * capture_result() for each interval, and capture_close(). Functions that can fail return 0, or a
 * negative errno with `err` filled.
 */
#pragma once

#include "model/request.h"
#include "system/target/command.h"

struct capture;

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

/*
 * Checks the target, calibrates and attaches. A command is forked here and held before its execve;
 * it starts with the signal mask and dispositions of the moment of this call, so call this before
 * changing either. `request` must outlive the trace.
 */
int capture_open(struct capture **result, const struct trace_request *request, struct error *err);

/* Begins counting. A command stays held, so that nothing of its output precedes ours. */
int capture_start(struct capture *capture, struct capture_scope *scope, struct error *err);

/* The launched command, for the caller to release and wait for. Its pid is 0 for other targets. */
struct launched *capture_command(struct capture *capture);

/*
 * Works until `until_ns` after capture_start() (UINT64_MAX for no limit), until the target is gone,
 * or until `wake_fd` is readable. Returns an enum capture_event, or a negative errno.
 */
int capture_wait(struct capture *capture, uint64_t until_ns, int wake_fd, struct error *err);

/* Takes all programs off, without a result. capture_wait() can still wait for the target after it.
 */
void capture_stop(struct capture *capture);

/*
 * Drains the evidence of all since the start or the last time, and fills `result`, which the caller
 * frees, with what analyse() makes of it. With `last`, counting ends.
 */
void capture_result(struct capture *capture, bool last, struct result *result);

/* Accepts NULL. */
void capture_close(struct capture *capture);
