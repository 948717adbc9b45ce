#include "trace/windows.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

/*
 * Attaching waits for an RCU grace period after the last detaching (tp_rcu_cond_sync), with every
 * call already on the slow path. The shortest gap, half of this, outlasts a usual one.
 */
#define MEAN_CYCLE_NS (200 * NS_PER_MS)

/* The share of the time that windows are open: more while that costs the busiest CPU little. */
#define LEAST_DUTY 0.035
#define MOST_DUTY 0.2
#define AFFORDABLE_SHARE 0.003
#define SAMPLING_SHARE 0.0015 /* of all the time, for the samples in windows */

/*
 * An idle virtual CPU that is woken within KVM's halt_poll_ns, 200 us, never stops polling. That
 * slows whatever shares its core, in a way that no sample shows.
 */
#define LEAST_PERIOD_NS (300 * NS_PER_US)

struct window_row {
	double calls; /* in the window that has just closed */
	struct window_calls sums;
};

struct windows {
	struct loader *loader;
	const struct calibration *calibration;
	uint64_t due_ns;
	uint64_t opened_ns;   /* 0 between windows */
	double tracing_share; /* of the busiest CPU's time, in recent windows */
	struct lane_tally at_opening[LANE_COUNT];
	struct lane_tally at_taking[LANE_COUNT];
	struct window_sums sums;
	VEC(struct window_row) rows;
};

struct windows *windows_new(struct loader *loader, const struct calibration *calibration)
{
	struct windows *windows = xcalloc(1, sizeof(*windows));

	windows->loader = loader;
	windows->calibration = calibration;
	loader_toggle_window(loader);
	loader_detach_calls(loader);
	loader_take_busiest_cpu_calls(loader);
	loader_read_lanes(loader, windows->at_taking);
	/* Until a window has shown better, the machine is taken to be as busy as it can be. */
	windows->tracing_share = calibration->added_ns /
				 fmax(1, calibration->added_ns + calibration->entry_ns.value);
	windows->due_ns =
		monotonic_ns() + MEAN_CYCLE_NS / 4 + arc4random_uniform(MEAN_CYCLE_NS / 2);
	return windows;
}

void windows_free(struct windows *windows)
{
	if (!windows)
		return;
	vec_free(&windows->rows);
	free(windows);
}

uint64_t windows_due_ns(const struct windows *windows)
{
	return windows->due_ns;
}

bool windows_are_open(const struct windows *windows)
{
	return windows->opened_ns;
}

static int open_window(struct windows *self, struct sampler *sampler, struct error *err)
{
	double duty = fmax(LEAST_DUTY, fmin(MOST_DUTY, AFFORDABLE_SHARE / self->tracing_share));
	int code = loader_attach_calls(self->loader, err);

	if (code)
		return code;
	/* Samples tell how far a window slows the target. Their own cost is less certain. */
	if (sampler)
		sampler_hurry(sampler, fmax(LEAST_PERIOD_NS,
					    self->calibration->sample_ns * duty / SAMPLING_SHARE));
	loader_read_lanes(self->loader, self->at_opening);
	loader_toggle_window(self->loader);
	self->opened_ns = monotonic_ns();
	self->due_ns = self->opened_ns + (uint64_t)(duty * MEAN_CYCLE_NS);
	return 0;
}

static void add_calls(void *context, uint32_t number, double calls, const double lanes[LANE_COUNT])
{
	struct windows *self = context;

	while (self->rows.len <= number)
		(void)vec_push(&self->rows);

	struct window_row *row = &self->rows.at[number];

	row->calls += calls;
	for (int lane = 0; lane < LANE_COUNT; lane++)
		row->sums.lanes[lane] += lanes[lane];
}

/* Gives how the lanes have grown since `mark`, and moves that to now. */
static void take_lanes(const struct windows *self, struct lane_tally mark[LANE_COUNT],
		       struct lane_tally lanes[LANE_COUNT])
{
	struct lane_tally before[LANE_COUNT];

	memcpy(before, mark, sizeof(before));
	loader_read_lanes(self->loader, mark);
	memcpy(lanes, mark, sizeof(before));
	for (int lane = 0; lane < LANE_COUNT; lane++) {
		lanes[lane].calls -= before[lane].calls;
		for (int writes = 0; writes < 2; writes++) {
			lanes[lane].file_calls[writes] -= before[lane].file_calls[writes];
			lanes[lane].window_file_calls[writes] -=
				before[lane].window_file_calls[writes];
		}
		lanes[lane].sleeps -= before[lane].sleeps;
		lanes[lane].queued_ns -= before[lane].queued_ns;
		lanes[lane].on_cpu_ns = fmax(0, lanes[lane].on_cpu_ns - before[lane].on_cpu_ns);
	}
}

void windows_close(struct windows *windows, struct sampler *sampler)
{
	if (!windows->opened_ns)
		return;

	struct loader *loader = windows->loader;
	struct window window = { .open_ns = (double)(monotonic_ns() - windows->opened_ns) };

	loader_toggle_window(loader);
	take_lanes(windows, windows->at_opening, window.lanes);
	loader_detach_calls(loader);
	if (sampler)
		sampler_tick(sampler);
	window_sums_add(&windows->sums, &window);
	loader_take_calls(loader, add_calls, windows);
	vec_each(row, &windows->rows) {
		window_calls_add(&row->sums, &window, row->calls);
		row->calls = 0;
	}

	double share = (double)loader_take_busiest_cpu_calls(loader) *
		       windows->calibration->added_ns / window.open_ns;

	/* Up at once, and down slowly. */
	windows->tracing_share = fmax(fmin(share, 1), 0.7 * windows->tracing_share);
	windows->opened_ns = 0;
	/* At random, so that no periodic work can keep step. */
	windows->due_ns = monotonic_ns() + MEAN_CYCLE_NS / 2 + arc4random_uniform(MEAN_CYCLE_NS);
}

int windows_step(struct windows *windows, struct sampler *sampler, struct error *err)
{
	if (!windows->opened_ns)
		return open_window(windows, sampler, err);
	windows_close(windows, sampler);
	return 0;
}

struct window_sums windows_take_sums(struct windows *windows)
{
	struct window_sums sums = windows->sums;

	take_lanes(windows, windows->at_taking, sums.whole);
	windows->sums = (struct window_sums){ 0 };
	return sums;
}

struct window_calls windows_take_row(struct windows *windows, uint32_t row)
{
	struct window_calls sums = { 0 };

	if (row < windows->rows.len) {
		sums = windows->rows.at[row].sums;
		windows->rows.at[row].sums = (struct window_calls){ 0 };
	}
	return sums;
}
