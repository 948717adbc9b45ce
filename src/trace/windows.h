/* The windows of --light: when the syscall tracepoints are attached, and what was seen then. */
#pragma once

#include "analysis/extrapolate.h"
#include "system/loader/loader.h"
#include "system/perf/sampler.h"

struct windows;

/* Detaches the tracepoints. Both must outlive the result. */
struct windows *windows_new(struct loader *loader, const struct calibration *calibration);

/* Accepts NULL. */
void windows_free(struct windows *windows);

/* When windows_step() is next due, on the monotonic clock. */
uint64_t windows_due_ns(const struct windows *windows);

bool windows_are_open(const struct windows *windows);

/* Opens a window, or closes the open one. `sampler` may be NULL. Returns 0 or a negative errno. */
int windows_step(struct windows *windows, struct sampler *sampler, struct error *err);

/* Closes a window before it is due, if one is open. */
void windows_close(struct windows *windows, struct sampler *sampler);

/* Each gives the sums of the windows closed since it last did. The caller completes the first. */
struct window_sums windows_take_sums(struct windows *windows);
struct window_calls windows_take_row(struct windows *windows, uint32_t row);
