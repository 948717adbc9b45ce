/*
 * One run of the tracer: trace_open(), trace_start(), trace_wait(), trace_stop(), trace_collect(),
 * trace_close(). Functions that can fail return 0, or a negative errno with `err` filled.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "model/request.h"
#include "model/result.h"

struct trace;

/* For the `Tracing` line. */
struct trace_scope {
	enum engine engine;
	enum probe_type probe_type; /* PROBE_AUTO without probes */
	bool samples;
	unsigned int processes;
	pid_t thread; /* an id given as a process that was a thread's, or 0 */
	pid_t owner;  /* the process of that thread, which is traced instead */
};

enum trace_event {
	TRACE_TIME_UP,
	TRACE_TARGET_GONE,
	TRACE_WOKEN, /* the caller's descriptor became readable */
};

/*
 * Checks the target, calibrates and attaches. A command is forked here and held before its execve;
 * it starts with the signal mask and dispositions of the moment of this call, so call this before
 * changing either. `request` must outlive the trace.
 */
int trace_open(struct trace **result, const struct trace_request *request, struct error *err);

/* Begins counting. A command stays held, so that nothing of its output precedes ours. */
int trace_start(struct trace *trace, struct trace_scope *scope, struct error *err);

/*
 * Lets a held command run; does nothing for other targets. If its execve fails, this fails too,
 * and trace_command_status() gives 126 or 127.
 */
int trace_release(struct trace *trace, struct error *err);

/*
 * Works until `until_ns` after trace_start() (UINT64_MAX for no limit), until the target is gone,
 * or until `wake_fd` is readable. Returns an enum trace_event, or a negative errno.
 */
int trace_wait(struct trace *trace, uint64_t until_ns, int wake_fd, struct error *err);

/* Ends counting. The target runs on unharmed. */
void trace_stop(struct trace *trace);

/* Fills `result`, which the caller frees, with all since the start or the last collection. */
int trace_collect(struct trace *trace, struct result *result, struct error *err);

/* Sends a signal to the launched command, if it still runs. */
void trace_signal_command(struct trace *trace, int signal);

/*
 * The launched command's status as a shell gives it. If it still runs: waits for it when `block`,
 * and otherwise returns -1.
 */
int trace_command_status(struct trace *trace, bool block);

/* Accepts NULL. */
void trace_close(struct trace *trace);
