/*
 * What the scan and the sched_windows of --light saw of waits. A thread is active between two
 * scans if it has run between them.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "model/light/windows.h"

/* A active thread's time asleep is known exactly, and so is its time as runnable. */
#define OFF_CPU_TOTALS 2
#define total_of(state) ((state) != OFF_CPU_ASLEEP)

/* The threads of one stratum, absent from their CPUs in one way, in one row. */
struct off_cpu_sum {
	uint32_t row; /* NO_ROW outside a call */
	uint32_t stratum;
	enum off_cpu_state state;
	double certain_ns; /* while they were not active */
	double sampled_ns; /* what the times stand for that a scan met them so */
	struct measure
		windowed; /* its products are with the total's time in the same sched_window */
};

/* The time that the active threads of one stratum were asleep, or were runnable. */
struct off_cpu_total {
	double ns;
	double sampled_ns; /* this and the rest are over all its off_cpu_sums */
	double sampled_squares;
	struct measure windowed;
};

struct scan_evidence {
	struct stratum_tally whole[STRATA];   /* in call windows and between them */
	VEC(struct off_cpu_sum) off_cpu_sums; /* ascending by row, stratum and state */
	struct off_cpu_total totals[STRATA][OFF_CPU_TOTALS];
	double windowed_switches; /* how often a thread got a CPU in a sched_window */
	double patching_ns;	  /* our CPU time in attaching and detaching for sched_windows */
	double tool_ns;		  /* the CPU time of the tool itself */
};

/* One off_cpu_sum's time in one sched_window. */
struct windowed_time {
	struct off_cpu_sum key;
	double ns;
};

/* For these three, `key` needs only its row, its stratum and its state. */
void scan_add_certain(struct scan_evidence *scan, struct off_cpu_sum key, double ns);
void scan_add_sampled(struct scan_evidence *scan, struct off_cpu_sum key, double ns);
void scan_add_sched_window(struct scan_evidence *scan, const struct windowed_time *parts,
			   size_t count);
