/* What the user asked to have traced. It points into the command line and owns only its arrays. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/types.h>

#include "base/memory.h"
#include "model/result.h"

enum target_kind {
	TARGET_NONE,
	TARGET_PROCESSES,
	TARGET_THREAD,
	TARGET_COMMAND,
	TARGET_CGROUP,
	TARGET_MACHINE,
};

struct target_spec {
	enum target_kind kind;
	VEC(pid_t) ids;		 /* the processes, or the one thread, in our pid namespace */
	char *const *command;	 /* ends with NULL */
	const char *cgroup;	 /* its folder, or its path from the root of cgroup v2 */
	enum group_key named_by; /* if it is one of OWNER_KEYS, `cgroup` is a name of that kind */
	bool no_children;
	bool keeps_arguments; /* of the command, in the result */
};

enum engine_choice {
	CHOOSE_AUTO,
	CHOOSE_PROBE,
	CHOOSE_SAMPLE
};

enum tracepoint_choice {
	TRACEPOINTS_AUTO,
	TRACEPOINTS_RAW,
	TRACEPOINTS_CLASSIC
};

enum unwind_choice {
	UNWIND_AUTO, /* as UNWIND_DWARF, and through the frames of runtimes */
	UNWIND_FP,
	UNWIND_DWARF
};

#define NO_URING "io_uring" /* among `unprobed`, it stands for those tracepoints */

struct trace_request {
	struct target_spec target;
	text_list only_calls; /* empty for every call; see ALL_BUT */
	struct grouping by;
	bool light; /* attach the syscall tracepoints only for short windows */
	bool stacks;
	bool wait_stacks;
	bool stall_stacks; /* likewise, but only those of stalls */
	enum unwind_choice unwind;
	struct slow_limits slow; /* `most` is 0 unless single calls are wanted */
	enum engine_choice engine;
	enum probe_type probe_type;
	enum tracepoint_choice tracepoints;
	text_list unprobed; /* kernel functions to leave alone, as if they could not be probed */
	bool uncorrected;   /* leave the tracer's own cost in, to show what correction does */
	bool keeps_rates;   /* sample as often late in a long trace as early, whatever that costs */
	bool trial;	    /* only to see whether it works: probe no more than that takes */
	bool verbose;	    /* let libbpf's log through */
};

/* As the first of `only_calls`, this says that the others are those to leave out. */
#define ALL_BUT "!"

static inline bool calls_are_excluded(const text_list *only_calls)
{
	return !only_calls->len || !strcmp(*only_calls->at, ALL_BUT);
}

/* Whether -e lets this call through. */
bool call_is_shown(const text_list *only_calls, const char *syscall);

/* Whether the request names neither an engine nor a kind of probe, so that cost may decide. */
bool request_leaves_engine_open(const struct trace_request *request);

struct verify_request {
	unsigned int kinds; /* a bit for each enum readable_kind; 0 for all */
	unsigned int calls; /* to trace of each kind and size; 0 for the default */
};

enum diff_unit {
	PER_RUN,
	PER_CALL,
	PER_SECOND,
	PER_NAMED_CALL,
	PER_GIVEN_UNIT,
	DIFF_UNIT_COUNT
};

extern const char *const diff_unit_names[DIFF_UNIT_COUNT];

struct diff_request {
	bool gated;
	double fail_above; /* percent */
	enum diff_unit per;
	const char *call;  /* for PER_NAMED_CALL */
	VEC(double) units; /* for PER_GIVEN_UNIT: a count for each side, or for each result */
};

struct bench_request {
	const char *file; /* to read in place of the usual kinds */
	const char *vdso_path;
	unsigned int runs; /* of each row; 0 for as many as its time allows */
	bool fifo;
};
