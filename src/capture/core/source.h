/*
 * A source of evidence. CONTRIBUTING.md says how to add one.
 *
 * A trace goes through the phases of struct source in order, and each phase ends for all sources
 * before the next begins. Within a phase their order does not matter: a source uses what the tracer
 * holds, and never another source's state.
 */
#pragma once

#include "analysis/calibration.h"
#include "capture/core/cgroups.h"
#include "capture/core/sampling.h"
#include "capture/core/sums.h"
#include "model/evidence.h"
#include "model/scope.h"
#include "system/symbols/kernel.h"
#include "system/target/target.h"

/* What all sources of one trace may use. */
struct tracer {
	const struct trace_request *request;
	struct target target;
	struct loader loader;
	struct sums sums;
	struct cgroups cgroups;
	struct kernel_symbols *symbols; /* NULL if the kernel hides them */
	struct calibration calibration;
	struct probe_stage bare_reads; /* our own, timed without probes */
	note_list notes;	       /* those that hold for every interval */

	bool can_sample;	  /* as the calibration found */
	struct sampling sampling; /* from the start phase on */

	uint64_t tick_ns;     /* between the ticks of sources that have no schedule of their own */
	uint64_t deadline_ns; /* this and the next end the capture_wait() that is under way */
	int wake_fd;
	int alarm_fd;	      /* -1, or a descriptor that ends a sleep when it can be read */
	bool alarmed;	      /* it has become readable, and whoever set it clears this */
	uint64_t taken_ns;    /* when the last interval ended */
	uint64_t interval_ns; /* and how long it was */
	bool wants_drain; /* a source is running out of room, and should not wait for a report */
	bool ending;	  /* the interval that is being drained is the last */
};

#define SOURCE_DECLINES 1

/* Each function may be NULL. `state` points at `state_size` bytes, which begin as zeros. */
struct source {
	size_t state_size;

	/* If the kernel refuses the programs, they are loaded once more without this prepare(). */
	bool is_expendable;

	/* Whether the request calls for it. NULL means always. */
	bool (*wanted)(const struct trace_request *request);

	/* Sizes its maps and switches its programs on, before any of them are loaded. */
	void (*prepare)(struct tracer *tracer);

	/*
	 * The programs are loaded and calibrated. Returns 0, a negative errno with `err` filled, or
	 * SOURCE_DECLINES to let the trace go on without it. close() follows in every case.
	 */
	int (*open)(struct tracer *tracer, void *state, struct error *err);

	/* Asks for other rates of samples or ticks than usual. Each field only ever moves one way.
	 */
	void (*limit)(const void *state, struct sampling_limits *limits);

	/* No source makes calls of its own any more, and nothing of the target is counted yet. */
	void (*ready)(struct tracer *tracer, void *state);

	/* The target's threads have just been marked. Returns as tick() does. */
	int (*start)(struct tracer *tracer, void *state, struct error *err);

	/* Fills its part of the `Tracing` line. */
	void (*describe)(const void *state, struct capture_scope *scope);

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

	/*
	 * Moves all that it has measured since the last time into its own part of `evidence`. It
	 * calls sums_name_row() for each row that this names.
	 */
	void (*drain)(struct tracer *tracer, void *state, struct evidence *evidence);

	/* Likewise, for what must come after every drain(). */
	void (*finish)(struct tracer *tracer, void *state, struct evidence *evidence);

	void (*close)(struct tracer *tracer, void *state);
};

/* Calls sums_name_row() for the rows of these stacks, or of these sleeps. */
void tracer_name_stack_rows(struct tracer *tracer, const struct stack_list *list);
void tracer_name_sleep_rows(struct tracer *tracer, const struct sleep_evidence *sleeps);

/* As loader_read_tasks(), but a failure becomes a note. */
void tracer_read_tasks(struct tracer *tracer, struct bpf_link *link, size_t size,
		       ring_buffer_sample_fn deliver, void *context);

#define TRACER_SLEPT (CAPTURE_WOKEN + 1)

/*
 * Sleeps until `until_ns` on the monotonic clock, and returns TRACER_SLEPT. If the wait that is
 * under way ends first, it returns that enum capture_event, or a negative errno.
 */
int tracer_sleep(struct tracer *tracer, uint64_t until_ns);
