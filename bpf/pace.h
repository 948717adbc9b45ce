/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Under --light, calls are counted only in windows, and counting slows a thread down. How far that
 * held its calls back depends on its pace, which is followed here.
 */
#pragma once

#include "bpf/records.h"

#define IDLE_NS 50000000 /* a longer sleep is a pause in the work, and no part of a pace */

static __always_inline bool window_is_open(void)
{
	return !light || control.window & WINDOW_OPEN;
}

static __always_inline void begin_pace_window(struct pace *pace, __u64 window)
{
	pace->window = window;
	pace->calls = pace->calling_ns = 0;
	pace->rested = false;
	for (int inside = 0; inside < 2; inside++) {
		pace->busy_ns[inside] /= 2;
		pace->own_ns[inside] /= 2;
	}
}

/* Books the time since the last change to what the thread was doing. */
static __noinline void change_pace(struct pace *pace, const struct cpu_state *cpu, __u32 doing)
{
	__u64 window = control.window;
	__u64 now = bpf_ktime_get_ns();
	__u64 clock_ns = window_clock_ns(window, now);
	__u64 elapsed_ns = now - pace->since_ns;
	__u64 inside_ns = clock_ns - pace->window_clock_ns;

	if (inside_ns > elapsed_ns)
		inside_ns = 0; /* we read the clock just as the loader closed a window */
	if (window & WINDOW_OPEN && pace->window != window)
		begin_pace_window(pace, window);
	if (pace->doing == DOING_WORK) {
		pace->calls += cpu->calls - pace->cpu_calls;
		pace->calling_ns += inside_ns;
		pace->busy_ns[0] += elapsed_ns - inside_ns;
		pace->busy_ns[1] += inside_ns;
	}
	if (pace->doing == DOING_SLEEP && inside_ns)
		pace->rested = true;
	if (pace->doing == DOING_WORK || (pace->doing == DOING_SLEEP && elapsed_ns < IDLE_NS)) {
		pace->own_ns[0] += elapsed_ns - inside_ns;
		pace->own_ns[1] += inside_ns;
	}
	pace->doing = doing;
	pace->since_ns = now;
	pace->window_clock_ns = clock_ns;
	pace->cpu_calls = cpu->calls;
}

/* How busy the thread is between windows, for how busy it is in them. At most PACE_ONE. */
static __always_inline __u64 load_ratio(const struct pace *pace)
{
	__u64 between = pace->busy_ns[0] * PACE_ONE / (pace->own_ns[0] + 1);
	__u64 inside = pace->busy_ns[1] * PACE_ONE / (pace->own_ns[1] + 1);

	return pace->own_ns[0] && between < inside ? between * PACE_ONE / inside : PACE_ONE;
}

/* Adds the running thread's pace to a row, for the `weight` calls that this one stands for. */
static __noinline void add_pace(struct record *record, __u64 weight)
{
	struct thread *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), 0, 0);
	struct cpu_state *cpu = only_value(&cpus);

	if (!thread || !cpu)
		return;

	struct pace *pace = &thread->pace;

	change_pace(pace, cpu, DOING_WORK);

	/* The present call has taken no time yet. */
	__u64 calls = pace->calls ? pace->calls - 1 : 0;

	atomic_add(record->paced, weight);
	atomic_add(record->calls_per_cpu_s, weight * (calls * 1000000000 / (pace->calling_ns + 1)));
	atomic_add(record->load_ratio, weight * (pace->rested ? load_ratio(pace) : PACE_ONE));
	if (!pace->rested)
		atomic_add(record->restless, weight);
}
