/*
 * Everything that one interval of a trace measured, before any correction. It is plain data, with
 * no address and no pointer into a map, and it owns all that it points to. src/capture fills it,
 * and analyse() turns it into a result.
 */
#pragma once

#include "model/calibration.h"
#include "model/light/scan.h"
#include "model/signs.h"
#include "model/tally.h"

/* One distinct kernel stack of one row. */
struct stack {
	uint32_t row; /* NO_ROW if the call is not known */
	uint32_t flags;
	uint32_t depth;
	uint32_t *frames; /* indices into its list's `functions`, the innermost first */
	char *program; /* for a flame graph: the thread's name and user frames, if there was room */
	uint64_t count; /* how often it was seen */
	double weight;	/* likewise, but a sample that came N times as often as usual counts 1/N */
	double wait_ns;
	double runq_ns;	     /* of wait_ns */
	double throttled_ns; /* of runq_ns */
	uint32_t request;    /* the row of io_uring that the thread may have been working on */
	uint64_t fault_site; /* of the page fault that it may have been in, or 0 */
	uint32_t caller; /* the index in `program` of the frame that is most the program's own, or 0
			  */
	char comm[COMM_SIZE]; /* with `program`, which may have a longer name for the thread */
};

struct stack_list {
	text_list functions; /* one is NULL, which stands for code without a name */
	/* For each function, its part by its module or its place in the kernel's text. */
	VEC(enum part) symbol_parts;
	VEC(struct stack) stacks;
};

struct sample_evidence {
	double period_ns; /* the mean time between samples, as asked of the kernel; 0 without any */
	double run_ns;	  /* what our program took for those outside windows, by its own clock */
	double weight_squares; /* of each sample outside windows */
	double gauge_ns;       /* as the calibration's; 0 with too few readings */
	struct stack_list list;
	text_list unnamed_families; /* the `vfs` functions that this kernel has no symbol for */
};

/* The sampled sleeps of one row that had one reason and one waker. */
struct sleep_sum {
	uint32_t row;
	enum reason reason;
	bool has_waker; /* false if they have not ended, or their wakings were not seen */
	struct waker waker;
	double certain_ns; /* of those that were sure to be sampled */
	double drawn_ns;   /* what the others stand for */
	double drawn_variance;
	uint64_t fault_site; /* of the page fault that they were in, or 0 */
	enum awaited awaited;
};

struct sleep_evidence {
	bool present;
	VEC(struct sleep_sum) sums; /* ascending by row number */
};

/* The time that no row holds. Under --light the scans tell all but `present`. */
struct outside_evidence {
	bool present;
	double lifetime_ns; /* of the target's threads */
	double wait_ns;	    /* this and the next two are as in a tally */
	double runq_ns;
	double throttled_ns;
	double displaced_ns; /* waits for a CPU that only the tool held, which are in no other sum
			      */
	double waking_ns;    /* our cost, where io_uring's threads woke the target's */
};

/* Estimates of the waits for a CPU, by who had it. */
struct rival_evidence {
	rival_list rivals;
	double nobody_ns;
	double tool_ns;
	double tool_outside_ns; /* of that, the waits in no call */
};

/* The sampled faults of one kind on one file. Both arrays have the minor ones first. */
struct fault_samples {
	double count[2];
	double squares[2]; /* of each sample's weight */
	double slowed;	   /* those that passed our program, and so have their share of `ours_ns` */
};

struct fault_file {
	uint64_t id; /* as in a site; 0 for no file, and OTHER_FILES for those without room */
	char *path;
	struct fault_samples kinds[FAULT_KIND_COUNT];
};

#define OTHER_FILES 1

struct fault_evidence {
	bool present;
	double minor; /* under --light it is not counted */
	double major;
	double ours_ns; /* what sampling them added, and samples of CPU time take for theirs */
	bool has_gaps;	/* at times they were sampled only in windows */
	VEC(struct fault_file) files; /* ascending by id */
};

/* A wait that covered some instants, or a sample of a running thread that was near one. */
struct wait_span {
	uint32_t first; /* the instants, numbered from 0 */
	uint32_t last;
	uint32_t thread;
	uint32_t waker;		 /* 0 unless one of the target's threads ended it */
	uint16_t activity;	 /* this and the next are places in the evidence's list */
	uint16_t waker_activity; /* on a CPU, with only its name */
	bool is_sample;
	bool is_join;	/* it waited for the waker to end */
	bool is_parked; /* as an idle thread of Go's scheduler is */
};

/* A thread for which no span covers an instant was on a CPU then. */
struct root_evidence {
	bool present;
	uint32_t instants;
	uint32_t lost_first; /* spans may be missing from this instant to before the next */
	uint32_t lost_end;
	VEC(struct activity) activities;
	VEC(struct wait_span) spans;
};

struct probe_evidence {
	enum probe_type type; /* PROBE_AUTO without probes */
	bool taken_off;
	text_list families; /* the `vfs` functions that had probes */
	uint64_t skips;	    /* of their programs by the kernel, for the target or anybody else */
};

struct window_evidence {
	bool present; /* calls were counted only in windows, as under --light */
	struct window_sums sums;
	double patching_ns;	       /* our CPU time in attaching and detaching */
	VEC(struct window_calls) rows; /* by row number; later rows had no calls */
};

struct flame_evidence {
	bool present;
	bool has_waits;
	bool only_stalls; /* of the waits, show only those */
	bool by_frame_pointers;
	uint32_t walk_limit; /* the most frames of a program that frame pointers can give */
	uint32_t copy_bytes; /* the most of its stack that DWARF gets */
	struct stack_list list;
};

/* The target's calls, or its requests, for which the kernel skipped our programs. */
struct skips {
	double starts;	 /* these are in no tally's `calls` */
	double results;	 /* these added no bytes and no error */
	double doubtful; /* more starts, of which any number may have been the target's */
};

struct skip_evidence {
	struct skips calls;
	struct skips requests;
	bool despite_classic; /* the programs were classic ones, so privileges are no cure */
};

enum uring_support {
	URING_UNASKED, /* as under --light */
	URING_COUNTED,
	URING_UNKNOWN,	/* the kernel has none, or its tracepoints are not those that we know */
	URING_DISABLED, /* by a sysctl; rings from before that are still counted */
};

struct evidence {
	struct grouping by;
	text_list only_calls; /* those to show; empty for all */
	bool uncorrected;
	bool is_interval; /* it is not the whole trace */

	struct machine machine;
	struct calibration calibration;
	note_list notes; /* what capturing could not do */
	int64_t started_unix_ns;
	uint64_t duration_ns;
	double on_cpu_ns; /* the target's time on CPUs, by the scheduler's clock */
	double stolen_ns; /* of that, what a hypervisor took */
	double switches;  /* how often one of its threads got a CPU */
	uint64_t lost;
	bool seccomp;
	bool tracers_changed; /* another has come or gone since the calibration */
	char *debugger;	      /* the name of a program that held the target by ptrace(), or NULL */

	tally_list tallies; /* ascending by row number */
	uint64_t *folded;   /* NULL, or FOLDED_WORDS: the rows that found no room for some calls */
	struct skip_evidence skips;
	struct sample_evidence samples;
	struct sleep_evidence sleeps;
	struct outside_evidence outside;
	struct rival_evidence rivals;
	struct fault_evidence faults;
	struct root_evidence roots;
	sign_list examples; /* what the calls that were drawn as examples show */
	sign_list quotas;   /* of the cgroups that were throttled */
	struct probe_evidence probes;
	struct window_evidence windows;
	struct scan_evidence scan; /* where there are windows */
	struct flame_evidence flame;
	struct slow_calls slow;
	enum uring_support uring;
};

/* The tally of a row, or NULL. */
const struct tally *evidence_tally(const struct evidence *evidence, uint32_t row);

/* These release what it owns, and leave it empty. */
void stack_list_free(struct stack_list *list);
void evidence_free(struct evidence *evidence);
