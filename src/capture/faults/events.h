/* What runs the programs of bpf/faults/samples.h: a tracepoint, and software events on each CPU. */
#pragma once

#include "capture/core/source.h"

struct fault_events {
	struct cpu_fault_events *cpus;
	bool has_tracepoint;
	bool has_started;
	bool is_on;
};

/* Switches the programs on, before they are loaded. */
void fault_events_prepare(struct loader *loader);

/* Starts to count major faults. Returns 0 or a negative errno; fault_events_close() follows anyway.
 */
int fault_events_open(struct fault_events *events, const struct loader *loader);

/*
 * Starts or stops the samples of all faults, which needs no privilege. It also renews the events of
 * a CPU that has been offline.
 */
void fault_events_switch(struct fault_events *events, const struct tracer *tracer, bool on);

void fault_events_close(struct fault_events *events, const struct loader *loader);
