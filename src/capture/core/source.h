/* A source of evidence. CONTRIBUTING.md says how to add one.
 */
#pragma once

#include "analysis/calibration.h"
#include "capture/capture.h"
#include "model/evidence.h"
#include "capture/core/sums.h"
#include "system/perf/sampler.h"
#include "system/symbols/kernel.h"
#include "system/target/target.h"

/* What the sources of one trace share. */
struct tracer {
	const struct trace_request *request;
	struct target target;
	struct loader loader;
	struct sums sums;
	struct kernel_symbols *symbols; /* NULL if the kernel hides them */
	struct calibration calibration;
	struct probe_stage bare_reads; /* our own, timed without probes */
	note_list notes;	       /* those that hold for every interval */

	bool can_sample;       /* as the calibration found */
	double sampling_share; /* of a CPU's time that samples may take */
	bool starts_fast; /* the first samples come faster, since the target may soon be gone */
	struct sampler *sampler; /* NULL without samples */
	enum probe_type probe_type;
	uint32_t stack_flags; /* what holds for every stack that is taken now */

	uint64_t tick_ns;     /* between the ticks of sources that have no schedule of their own */
	uint64_t deadline_ns; /* this and the next end the capture_wait() that is under way */
	int wake_fd;
	int alarm_fd; /* -1, or a source's: when it can be read, sleep ends and `alarmed` is set */
	bool alarmed;
	uint64_t taken_ns;    /* when the last interval ended */
	uint64_t interval_ns; /* and how long it was */
	bool ending;	      /* the interval that is being drained is the last */
};

#define SOURCE_DECLINES 1

/* Each function may be NULL. `state` points at `state_size` bytes, which begin as zeros. */
struct source {
	size_t state_size;

	/* Whether the request calls for it. NULL means always. */
	bool (*wanted)(const struct trace_request *request);

	/* Sizes its maps and switches its programs on, before any of them are loaded. */
	void (*prepare)(struct tracer *tracer);

	/*
	 * Returns 0, a negative errno with `err` filled, or SOURCE_DECLINES to let the trace go on
	 * without it. close() follows in every case.
	 */
	int (*open)(struct tracer *tracer, void *state, struct error *err);

	/* The target's threads have just been marked. Returns as tick() does. */
	int (*start)(struct tracer *tracer, void *state, struct error *err);

	/* When tick() is next due, on the monotonic clock. NULL means every `tick_ns`. */
	uint64_t (*due_ns)(const void *state);

	/* Returns 0, or a negative errno with `err` filled. The other sources wait meanwhile. */
	int (*tick)(struct tracer *tracer, void *state, struct error *err);

	/*
	 * The interval ends at `taken_ns`. Takes what can be had only while the programs still
	 * count, such as the waits in progress. It must be quick: after a last interval, counting
	 * stops next.
	 */
	void (*cut)(struct tracer *tracer, void *state);

	/* Moves all that it has measured since the last time into `evidence`. */
	void (*drain)(struct tracer *tracer, void *state, struct evidence *evidence);

	void (*close)(struct tracer *tracer, void *state);
};

/* As loader_read_tasks(), but a failure becomes a note. */
void tracer_read_tasks(struct tracer *tracer, struct bpf_link *link, size_t size,
		       ring_buffer_sample_fn deliver, void *context);

#define TRACER_SLEPT (CAPTURE_WOKEN + 1)

/*
 * Sleeps until `until_ns` on the monotonic clock, and returns TRACER_SLEPT. If the wait that is
 * under way ends first, it returns that enum capture_event, or a negative errno.
 */
int tracer_sleep(struct tracer *tracer, uint64_t until_ns);
