/* The state of one run, for the files of this folder alone. */
#pragma once

#include "system/loader/loader.h"
#include "system/perf/sampler.h"
#include "system/symbols/kernel.h"
#include "system/target/target.h"
#include "trace/ledger.h"
#include "trace/probing.h"
#include "trace/stacks.h"
#include "trace/trace.h"
#include "trace/windows.h"

struct trace {
	const struct trace_request *request;
	struct target target;
	struct result outset; /* the machine, and the notes that hold for the whole run */
	struct loader *loader;
	struct kernel_symbols *symbols; /* NULL if the kernel hides them */
	struct ledger *ledger;
	struct probing *probing;   /* NULL under the `sample` engine */
	struct stack_book *stacks; /* NULL unless they were asked for */
	struct windows *windows;   /* NULL unless under --light */
	struct sampler *sampler;
	int sampling; /* 0, or the negative errno for which there are no samples */
	struct calibration calibration;
	uint64_t start_ns;
	uint64_t tick_ns;      /* when the periodic work is next due */
	uint64_t collected_ns; /* where the next result begins */
	uint64_t stop_ns;      /* 0 while counting */
};

/* Fills `outset`. It names the privileges that are missing, so call it before any are shed. */
void describe_outset(struct trace *trace);
