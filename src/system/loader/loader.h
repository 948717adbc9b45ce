/*
 * The BPF programs: loading them, choosing whom they count, and reading their sums. Functions that
 * can fail return 0, or a negative errno with `err` filled.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "model/calls.h"
#include "model/request.h"
#include "model/stacks.h"
#include "model/tally.h"

struct loader;

/* Loads the programs and attaches all but those on the syscall tracepoints. */
int loader_open(struct loader **result, const struct trace_request *request, struct error *err);

/* Accepts NULL. */
void loader_close(struct loader *loader);

/* Until they are detached, or the loader is closed, every call on the machine is slower. */
int loader_attach_calls(struct loader *loader, struct error *err);
void loader_detach_calls(struct loader *loader);

/* Tells the programs what to take out of each timed call, and for each sample that lands in it. */
void loader_set_costs(struct loader *loader, double stopwatch_ns, double sample_ns);

/* For calibration: times every call, where one in N of a hot row would do. */
void loader_time_every_call(struct loader *loader, bool every);

/* ---- Whom to count ---- */

/* Counts this thread alone, for calibration, or stops doing so. Its rows show at no other time. */
int loader_count_self(struct loader *loader, bool count, struct error *err);

/* The target as the kernel knows it. */
struct target_ids {
	const pid_t *ids; /* of processes, or of the one thread */
	size_t count;
	uint64_t cgroup;
};

/* Begins counting the target. */
int loader_start(struct loader *loader, const struct target_spec *spec,
		 const struct target_ids *target, struct error *err);

/* Ends counting, after adding the waits in progress to their rows. */
void loader_stop(struct loader *loader);

struct loader_status {
	unsigned int processes; /* when counting began */
	bool thread_gone;	/* the thread of a TARGET_THREAD has exited */
	bool saw_seccomp;
};

struct loader_status loader_status(const struct loader *loader);

/* ---- Sums. Each `take` gives what has been added since the last one. ---- */

/* Gives the call of a row. */
void loader_row_call(const struct loader *loader, uint32_t row, char name[SYSCALL_NAME_SIZE]);

/* It may keep the tally, by leaving zeros in its place. */
typedef void (*tally_visitor)(void *context, uint32_t row, struct tally *tally);

/* Visits each row, also one to which nothing has been added. Waits in progress count so far. */
void loader_take_rows(struct loader *loader, tally_visitor visit, void *context);

double loader_take_on_cpu_ns(struct loader *loader);
uint64_t loader_take_lost(struct loader *loader);

/* Has the rows that have turned rare timed again. Call it several times a second. */
void loader_tick(struct loader *loader);

/* ---- The windows of --light ---- */

/* Calls count only while they are attached and a window is open, as one is at first. */
void loader_toggle_window(struct loader *loader);

typedef void (*calls_visitor)(void *context, uint32_t row, double calls,
			      const double lanes[LANE_COUNT]);

/*
 * Visits the calls alone, a row in several parts, with about how many came from each lane. It takes
 * nothing from loader_take_rows().
 */
void loader_take_calls(struct loader *loader, calls_visitor visit, void *context);

/* Gives running totals. */
void loader_read_lanes(const struct loader *loader, struct lane_tally lanes[LANE_COUNT]);

/* The calls that anybody has made in windows, on the CPU that had the most. */
uint64_t loader_take_busiest_cpu_calls(struct loader *loader);

/* ---- Samples ---- */

struct sample {
	uint32_t row;
	bool in_user;
	bool returning; /* in user space, but it stands for the way out of the row's call */
	bool in_call;
	bool audited;
	bool in_window;		/* of --light */
	uint64_t hidden_caller; /* holds only if the innermost frame is a retpoline */
	size_t depth;
	const uint64_t *frames; /* the innermost first */
};

typedef void (*sample_visitor)(void *context, const struct sample *sample);

/* The program to run on a cpu-clock event. */
int loader_sample_program(const struct loader *loader);

void loader_take_samples(struct loader *loader, sample_visitor visit, void *context);

/* ---- Whole stacks, if the request asks for them ---- */

struct stack_sample {
	enum {
		STACK_OF_SAMPLE,
		STACK_OF_WAITING,
		STACK_OF_WAKING
	} event;       /* the last has no frames */
	uint32_t task; /* the same for a wait's beginning and its end */
	const char *comm;
	struct sample kernel;
	struct user_stack user;
};

typedef void (*stack_visitor)(void *context, const struct stack_sample *stack);

/* Without `visit`, it discards them. */
void loader_take_stacks(struct loader *loader, stack_visitor visit, void *context);

/* ---- Function probes ---- */

enum probe_site {
	PROBE_DISPATCH,
	PROBE_VFS,
	PROBE_METHOD
};

struct probe_point {
	enum probe_site site;
	const char *function;
	const char *module; /* NULL for the kernel itself */
	uint64_t address;
	const struct call_facts *family; /* for PROBE_VFS */
};

/*
 * The negative errno with which the kernel turns down every probe of this type, or 0 if it may take
 * some. It attaches nothing, and takes microseconds.
 */
int loader_probe_refusal(enum probe_type type);

/* Probes a function, and its return unless it is the dispatcher. Returns 0 or a negative errno. */
int loader_probe(struct loader *loader, enum probe_type type, const struct probe_point *point);

/* How often probes have fired, for the target or anybody else. 0 unless they may leave. */
uint64_t loader_probe_hits(const struct loader *loader);

/*
 * Ends the splitting by probes, and takes off the one that has cost most. Returns whether any are
 * left. Another thread may go on taking sums meanwhile.
 */
bool loader_unprobe_busiest(struct loader *loader);

/* Takes all probes off, which takes seconds. */
void loader_unprobe(struct loader *loader);

void loader_set_probe_costs(struct loader *loader, const struct probe_costs *costs);

/* The address of a file method that was used without having a probe, or 0. */
uint64_t loader_take_wanted_method(struct loader *loader);
