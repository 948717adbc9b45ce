/* Measuring what tracing costs on this machine, by tracing ourselves for a moment. */
#pragma once

#include "capture/core/source.h"
#include "system/timing/timing.h"

/*
 * Sets the tracer's `calibration` and `can_sample`, and leaves the syscall tracepoints attached.
 * Like time_probe_stage(), it returns 0, or a negative errno with `err` filled.
 */
int calibrate(struct tracer *tracer, struct error *err);

/* Times switches to a second thread on the CPU that this one is pinned to. */
void time_switches(const struct loader *loader, struct switch_phase *phase);

/* Times our own reads under whatever probes are attached. */
int time_probe_stage(struct sums *sums, struct probe_stage *stage, struct error *err);

/* What a read of /dev/null costs a bystander. */
double empty_read_ns(void);
