/* The source of --light: it attaches the syscall tracepoints only for short windows. */
#include "capture/source.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "model/calls.h"

/*
 * Attaching waits for an RCU grace period after the last detaching (tp_rcu_cond_sync), with every
 * call already on the slow path. The shortest gap, half of this, outlasts a usual one.
 */
#define MEAN_CYCLE_NS (200 * NS_PER_MS)

/* The share of the time that windows are open: more while that costs the busiest CPU little. */
#define LEAST_DUTY 0.035
#define MOST_DUTY 0.2
#define AFFORDABLE_SHARE 0.003

/* The shares of all the time that samples may take. */
#define SAMPLING_SHARE_IN_WINDOWS 0.0015
#define SAMPLING_SHARE_BETWEEN 0.003

/*
 * An idle virtual CPU that is woken within KVM's halt_poll_ns, 200 us, never stops polling. That
 * slows whatever shares its core, in a way that no sample shows.
 */
#define LEAST_PERIOD_NS (300 * NS_PER_US)

struct windows {
	uint64_t due_ns;
	double tracing_share;	     /* of the busiest CPU's time, in recent windows */
	struct row_lanes *row_lanes; /* the kernel's own, mapped */
	uint64_t *seen_calls;	     /* one beside each record */
	uint64_t *seen_cpu_calls;
	struct lane_tally at_drain[LANE_COUNT];
	struct window_evidence evidence;
};

static bool windows_wanted(const struct trace_request *request)
{
	return request->light;
}

static void windows_prepare(struct tracer *tracer)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;

	skeleton->rodata->has_windows = true;
	bpf_program__set_autoload(skeleton->progs.on_exec, true);
	bpf_map__set_max_entries(skeleton->maps.row_lanes, tracer->sums.shared_capacity);
	/* A sample between windows would find the descriptor of a close() already gone. */
	loader_describe_calls(&tracer->loader, &tracer->request->only_calls, CLOSES_FD);
	tracer->sampling_share = SAMPLING_SHARE_BETWEEN;
	tracer->starts_fast = false;
}

static void toggle_window(struct loader *loader)
{
	loader->control->window++;
	loader_set_counting(loader, loader->control->counting);
}

/* Gives how far the lanes' counters have grown since `mark`, and moves that to now. */
static void take_lanes(const struct loader *loader, struct lane_tally mark[LANE_COUNT],
		       struct lane_tally grown[LANE_COUNT])
{
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	struct lane_tally totals[LANE_COUNT] = { 0 };
	uint64_t now_ns = monotonic_ns();

	for (struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++) {
		for (const struct lane *lane = cpu->lanes; lane < cpu->lanes + LANE_COUNT; lane++) {
			struct lane_tally part = {
				lane->calls,
				lane->on_cpu_ns,
				lane->queued_ns,
				lane->sleeps,
				{ lane->file_calls[0], lane->file_calls[1] },
				{ lane->window_file_calls[0], lane->window_file_calls[1] },
			};

			lane_add(&totals[lane - cpu->lanes], &part, 1);
		}
		totals[cpu->call.lane % LANE_COUNT].on_cpu_ns += running_ns(cpu, now_ns);
	}
	for (int lane = 0; grown && lane < LANE_COUNT; lane++) {
		grown[lane] = totals[lane];
		lane_add(&grown[lane], &mark[lane], -1);
		grown[lane].on_cpu_ns = fmax(0, grown[lane].on_cpu_ns);
	}
	memcpy(mark, totals, sizeof(totals));
}

/* The calls that anybody has made in windows since the last time, on the CPU that had most. */
static double take_busiest_cpu_calls(struct windows *self, const struct loader *loader)
{
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	double most = 0;

	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++)
		most = fmax(most, take_unseen(&cpus[cpu].calls, &self->seen_cpu_calls[cpu]));
	return most;
}

static void add_rows(struct windows *self, const struct sums *sums, const struct window *window)
{
	AUTO_FREE double *calls = xcalloc(sums->shared_capacity, sizeof(*calls));
	__auto_type rows = &self->evidence.rows;

	for (uint32_t index = 0; (index = sums_next(sums, index));) {
		const struct record *record = &sums->records[index];
		uint64_t added = take_unseen(&record->calls, &self->seen_calls[index]);
		uint32_t row = record->home;

		if (!added || record->key.group == GROUP_CALIBRATION)
			continue;
		while (rows->len <= row)
			(void)vec_push(rows);
		calls[row] += added;
		for (int lane = 0; lane < LANE_COUNT; lane++)
			rows->at[row].lanes[lane] += take(&self->row_lanes[row].calls[lane]);
	}
	for (size_t row = 0; row < rows->len; row++)
		window_calls_add(&rows->at[row], window, calls[row]);
}

static int windows_open(struct tracer *tracer, void *state, struct error *err)
{
	const struct calibration *calibration = &tracer->calibration;
	struct loader *loader = &tracer->loader;
	struct windows *self = state;

	self->row_lanes = loader_map_array(loader->skeleton->maps.row_lanes);
	if (!self->row_lanes)
		return fail_errno(err, -errno, "cannot map the kernel's sums");
	self->seen_calls = xcalloc(tracer->sums.count, sizeof(*self->seen_calls));
	self->seen_cpu_calls = xcalloc(loader->cpu_count, sizeof(*self->seen_cpu_calls));
	/* The calibration has left a window open. */
	toggle_window(loader);
	loader_detach_calls(loader);
	take_busiest_cpu_calls(self, loader);
	take_lanes(loader, self->at_drain, NULL);
	/* Until a window shows otherwise, the machine is taken to be as busy as it can be. */
	self->tracing_share = calibration->added_ns /
			      fmax(1, calibration->added_ns + calibration->entry_ns.value);
	self->due_ns = monotonic_ns() + MEAN_CYCLE_NS / 4 + arc4random_uniform(MEAN_CYCLE_NS / 2);
	return 0;
}

static uint64_t windows_due_ns(const void *state)
{
	return ((const struct windows *)state)->due_ns;
}

/* Holds one window. No other source works meanwhile, so we take no CPU from the target. */
static int windows_tick(struct tracer *tracer, void *state, struct error *err)
{
	struct loader *loader = &tracer->loader;
	struct windows *self = state;
	double duty = fmax(LEAST_DUTY, fmin(MOST_DUTY, AFFORDABLE_SHARE / self->tracing_share));
	double period_ns = tracer->calibration.sample_ns * duty / SAMPLING_SHARE_IN_WINDOWS;
	struct lane_tally at_opening[LANE_COUNT];
	struct window window;
	int code = loader_attach_calls(loader, err);

	if (code)
		return code;
	/* More samples tell better how far a window slows the target, but add a cost of their own.
	 */
	if (tracer->sampler)
		sampler_hurry(tracer->sampler, fmax(LEAST_PERIOD_NS, period_ns));
	take_lanes(loader, at_opening, NULL);
	toggle_window(loader);

	uint64_t opened_ns = monotonic_ns();

	tracer_sleep(tracer, opened_ns + (uint64_t)(duty * MEAN_CYCLE_NS));
	window.open_ns = (double)(monotonic_ns() - opened_ns);
	toggle_window(loader);
	take_lanes(loader, at_opening, window.lanes);
	loader_detach_calls(loader);
	if (tracer->sampler)
		sampler_tick(tracer->sampler);
	window_sums_add(&self->evidence.sums, &window);
	add_rows(self, &tracer->sums, &window);

	double share = take_busiest_cpu_calls(self, loader) * tracer->calibration.added_ns /
		       window.open_ns;

	/* The estimate rises at once, and falls slowly. */
	self->tracing_share = fmax(fmin(share, 1), 0.7 * self->tracing_share);
	/* The gap is random, so that no periodic work can keep step. */
	self->due_ns = monotonic_ns() + MEAN_CYCLE_NS / 2 + arc4random_uniform(MEAN_CYCLE_NS);
	return 0;
}

static void windows_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct windows *self = state;

	evidence->windows = self->evidence;
	evidence->windows.present = true;
	take_lanes(&tracer->loader, self->at_drain, evidence->windows.sums.whole);
	self->evidence = (struct window_evidence){ 0 };
}

static void windows_close(struct tracer *tracer, void *state)
{
	struct windows *self = state;

	loader_unmap_array(tracer->loader.skeleton->maps.row_lanes, self->row_lanes);
	free(self->seen_calls);
	free(self->seen_cpu_calls);
	vec_free(&self->evidence.rows);
}

const struct source windows_source = {
	.state_size = sizeof(struct windows),
	.wanted = windows_wanted,
	.prepare = windows_prepare,
	.open = windows_open,
	.due_ns = windows_due_ns,
	.tick = windows_tick,
	.drain = windows_drain,
	.close = windows_close,
};
