/*
 * Capturing the evidence of one trace: capture_open(), capture_start(), then capture_wait() and
 * capture_result() for each interval, and capture_close(). Functions that can fail return 0, or a
 * negative errno with `err` filled.
 */
#pragma once

#include "model/request.h"
#include "model/scope.h"
#include "system/target/command.h"

struct capture;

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

/*
 * Takes all programs off, without a result. capture_wait() can still wait for the target after it.
 */
void capture_stop(struct capture *capture);

/*
 * Drains the evidence of all since the start or the last time, and fills `result`, which the caller
 * frees, with what analyse() makes of it. With `last`, counting ends.
 */
void capture_result(struct capture *capture, bool last, struct result *result);

/* The machine's cgroups with their owners, but for those gone for longer; none if they cannot all
 * be seen. The caller frees them. */
group_list capture_cgroups(struct capture *capture, uint64_t gone_for_ns);

/* Accepts NULL. */
void capture_close(struct capture *capture);
