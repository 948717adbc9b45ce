/*
 * What the scans and the scheduler windows of --light saw of waits. src/analysis/light/README.md
 * has the terms.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "model/light/windows.h"

/* The scans give two exact totals for active threads: time off a run queue, and time on one. */
#define OFF_CPU_TOTALS 2
#define total_of(state) is_on_run_queue(state)

/* The time that the threads of one stratum spent in one state, in one row. */
struct off_cpu_sum {
	uint32_t row; /* NO_ROW outside a call */
	uint32_t stratum;
	enum off_cpu_state state;
	double certain_ns;	 /* while they were inactive, which is exact */
	double sampled_ns;	 /* the scan periods of active threads that a scan found so */
	struct measure windowed; /* inside scheduler windows; its products are with the total's */
};

/* The time that the active threads of one stratum were asleep, or were runnable. */
struct off_cpu_total {
	double ns;
	double sampled_ns; /* this and the rest are over all the stratum's rows */
	double sampled_squares;
	struct measure windowed;
};

struct scan_evidence {
	struct stratum_tally whole[STRATA];   /* in call windows and between them */
	VEC(struct off_cpu_sum) off_cpu_sums; /* ascending by row, stratum and state */
	struct off_cpu_total totals[STRATA][OFF_CPU_TOTALS];
	double windowed_switches; /* how often a thread got a CPU inside a scheduler window */
	double patching_ns;	  /* our CPU time in attaching and detaching for those windows */
	double tool_ns;		  /* the CPU time of the tool itself */
};

/* The time of one row, stratum and state in one slice of a scheduler window. */
struct windowed_time {
	struct off_cpu_sum key;
	double ns;
};

/* For these three, `key` needs only its row, its stratum and its state. */
void scan_add_certain(struct scan_evidence *scan, struct off_cpu_sum key, double ns);
void scan_add_sampled(struct scan_evidence *scan, struct off_cpu_sum key, double ns);
void scan_add_sched_window(struct scan_evidence *scan, const struct windowed_time *parts,
			   size_t count);
