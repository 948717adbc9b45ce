#include "trace/windows.h"

#include <math.h>

#include "base/clock.h"

/*
 * Attaching waits for an RCU grace period after the last detaching (tp_rcu_cond_sync), with every
 * call already on the slow path. Even the shortest gap, half of this, is longer than one usually
 * is.
 */
#define MEAN_CYCLE_NS (200 * NS_PER_MS)

/* The share of the time that windows are open: more while that costs the busiest CPU little. */
#define LEAST_DUTY 0.03
#define MOST_DUTY 0.2
#define AFFORDABLE_SHARE 0.003

/* A window's samples tell how much it slows the target, so they are taken as fast as that is. */
#define SAMPLING_PER_TRACING 0.25

struct window_row {
	double calls; /* in the window that has just closed */
	struct window_calls spread;
};

struct windows {
	struct loader *loader;
	const struct calibration *calibration;
	uint64_t due_ns;
	uint64_t opened_ns;   /* 0 between windows */
	double tracing_share; /* of the busiest CPU's time, in recent windows */
	double on_cpu_ns;     /* the target's, when the window opened */
	struct window_sums sums;
	VEC(struct window_row) rows;
};

struct windows *windows_new(struct loader *loader, const struct calibration *calibration)
{
	struct windows *windows = xcalloc(1, sizeof(*windows));

	windows->loader = loader;
	windows->calibration = calibration;
	loader_set_window(loader, false);
	loader_detach_calls(loader);
	loader_take_busiest_cpu_calls(loader);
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
	if (sampler)
		sampler_hurry(sampler, self->calibration->sample_ns /
					       (SAMPLING_PER_TRACING * self->tracing_share));
	self->on_cpu_ns = loader_on_cpu_ns(self->loader);
	self->opened_ns = loader_set_window(self->loader, true);
	self->due_ns = self->opened_ns + (uint64_t)(duty * MEAN_CYCLE_NS);
	return 0;
}

static void add_calls(void *context, uint32_t row, uint64_t calls)
{
	struct windows *self = context;

	while (self->rows.len <= row)
		(void)vec_push(&self->rows);
	self->rows.at[row].calls += (double)calls;
}

static void add_window(struct windows *self, double open_ns)
{
	self->sums.count++;
	self->sums.open_ns += open_ns;
	self->sums.open_squares += open_ns * open_ns;
	loader_take_calls(self->loader, add_calls, self);
	vec_each(row, &self->rows) {
		row->spread.squares += row->calls * row->calls;
		row->spread.products += row->calls * open_ns;
		row->calls = 0;
	}
}

void windows_close(struct windows *windows, struct sampler *sampler)
{
	if (!windows->opened_ns)
		return;

	struct loader *loader = windows->loader;
	uint64_t now_ns = loader_set_window(loader, false);
	double open_ns = (double)(now_ns - windows->opened_ns);

	windows->sums.target.on_cpu_ns += fmax(0, loader_on_cpu_ns(loader) - windows->on_cpu_ns);
	loader_detach_calls(loader);
	if (sampler)
		sampler_tick(sampler);
	add_window(windows, open_ns);

	double share = (double)loader_take_busiest_cpu_calls(loader) *
		       windows->calibration->added_ns / open_ns;

	/* Up at once, and down slowly. */
	windows->tracing_share = fmax(fmin(share, 1), 0.7 * windows->tracing_share);
	windows->opened_ns = 0;
	/* At random, so that no periodic work can keep step. */
	windows->due_ns = now_ns + MEAN_CYCLE_NS / 2 + arc4random_uniform(MEAN_CYCLE_NS);
}

int windows_step(struct windows *windows, struct sampler *sampler, struct error *err)
{
	if (!windows->opened_ns)
		return open_window(windows, sampler, err);
	windows_close(windows, sampler);
	return 0;
}

struct window_sums windows_sums(const struct windows *windows)
{
	return windows->sums;
}

struct window_calls windows_row(const struct windows *windows, uint32_t row)
{
	return row < windows->rows.len ? windows->rows.at[row].spread : (struct window_calls){ 0 };
}

void windows_clear(struct windows *windows)
{
	windows->sums = (struct window_sums){ 0 };
	windows->rows.len = 0;
}
