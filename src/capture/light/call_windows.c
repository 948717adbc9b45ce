/*
 * The source of the counts of --light: it attaches the syscall tracepoints only for short call
 * windows. src/analysis/light/README.md gives the reason for each constant.
 */
#include "capture/core/source.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/light/pace.h"
#include "capture/rows/counts.h"
#include "model/calls.h"

#define AFFORDABLE_SHARE 0.0015
#define MOST_DUTY 0.15
#define MOST_LENGTH_NS (40 * NS_PER_MS) /* for which the scan has to wait */
#define FIRST_GAP_NS (40 * NS_PER_MS)
#define TICK_NS (500 * NS_PER_MS)

/* The shares of a busy CPU's time that samples may take. */
#define SAMPLING_SHARE_IN_WINDOWS 0.01
#define SAMPLING_SHARE_BETWEEN 0.0015

/*
 * An idle virtual CPU that is woken within KVM's halt_poll_ns, 200 us, never stops polling. That
 * slows whatever shares its core, in a way that no sample shows.
 */
#define LEAST_PERIOD_NS (300 * NS_PER_US)

struct windows {
	uint64_t due_ns;
	struct pace pace;
	struct row_strata *row_strata; /* the kernel's own, mapped */
	uint64_t *seen_calls;	       /* one beside each record */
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
	skeleton->bss->call_windows.number = WINDOW_OPEN; /* for the calibration */
	loader_follow_execs(&tracer->loader);
	LOAD(&tracer->loader, find_running_stratum);
	bpf_map__set_max_entries(skeleton->maps.row_strata, shared_records_for(tracer->request));
	/* A sample between windows would find the descriptor of a close() already gone. */
	loader_ignore_files_of(&tracer->loader, CLOSES_FD);
}

static void windows_limit(const void *state UNUSED, struct sampling_limits *limits)
{
	limits->share = fmin(limits->share, SAMPLING_SHARE_BETWEEN);
	limits->starts_fast = limits->slows_down = false;
	limits->tick_ns = limits->tick_ns > TICK_NS ? limits->tick_ns : TICK_NS;
}

static void toggle_window(struct loader *loader)
{
	loader->skeleton->bss->call_windows.number++;
	loader_set_counting(loader, loader->control->counting);
}

static void detach(struct loader *loader)
{
	loader_detach_calls(loader);
	DETACH(loader, on_switch);
}

static void add_strata(const struct cpu_state *cpu, double factor, struct window *window)
{
	for (const struct stratum *stratum = cpu->light.strata;
	     stratum < cpu->light.strata + STRATA; stratum++) {
		struct stratum_tally part = {
			.calls = stratum->calls,
			.on_cpu_ns = stratum->on_cpu_ns,
			.sleeps = stratum->sleeps,
			.switches = stratum->switches,
			.file_calls = { stratum->file_calls[0], stratum->file_calls[1] },
		};

		stratum_add(&window->strata[stratum - cpu->light.strata], &part, factor);
	}
}

/* A thread that only computes passes no tracepoint, and its CPU time must count all the same. */
static void add_silent_cpu(const struct loader *loader, uint32_t cpu, struct window *window)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
	int program = bpf_program__fd(loader->skeleton->progs.find_running_stratum);

	if (!bpf_prog_test_run_opts(program, &run) && run.retval)
		window->strata[(run.retval - 1) % STRATA].on_cpu_ns += window->open_ns;
}

/*
 * Fills the strata of the window that has just closed, and returns what it cost the busiest CPU.
 * The CPUs' states have stood still since then, as they did before it.
 */
static double take_strata(const struct tracer *tracer, const struct cpu_state *before,
			  uint64_t closed_ns, struct window *window)
{
	const struct calibration *calibration = &tracer->calibration;
	const struct loader *loader = &tracer->loader;
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	double most_ns = 0;

	for (const struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++, before++) {
		if (cpu->light.window != loader->skeleton->bss->call_windows.number - 1) {
			add_silent_cpu(loader, (uint32_t)(cpu - cpus), window);
			continue;
		}
		add_strata(cpu, 1, window);
		add_strata(before, -1, window);
		window->strata[cpu->call.light.stratum % STRATA].on_cpu_ns +=
			running_ns(cpu, closed_ns);
		most_ns = fmax(most_ns,
			       (double)(cpu->light.calls - before->light.calls) *
					       calibration->added_ns +
				       (double)(cpu->light.switches - before->light.switches) *
					       calibration->switches.added_ns);
	}
	return most_ns;
}

static void add_rows(struct windows *self, const struct sums *sums, const struct window *window)
{
	AUTO_FREE double *calls = xcalloc(sums->shared_capacity, sizeof(*calls));
	__auto_type rows = &self->evidence.rows;

	for (uint32_t index = 0; (index = sums_next(sums, index));) {
		const struct record *record = &sums->records[index];
		uint64_t added = take_unseen(&record->calls, &self->seen_calls[index]);
		uint32_t row = record->row_id;

		if (!added || record->key.group == GROUP_CALIBRATION)
			continue;
		while (rows->len <= row)
			(void)vec_push(rows);
		calls[row] += added;
		for (int stratum = 0; stratum < STRATA; stratum++)
			rows->at[row].strata[stratum] +=
				take(&self->row_strata[row].calls[stratum]);
	}
	for (size_t row = 0; row < rows->len; row++)
		window_calls_add(&rows->at[row], &self->evidence.sums, window, calls[row]);
}

static int windows_open(struct tracer *tracer, void *state, struct error *err)
{
	struct loader *loader = &tracer->loader;
	struct windows *self = state;

	self->row_strata = loader_map_array(loader->skeleton->maps.row_strata);
	if (!self->row_strata)
		return fail_errno(err, -errno, "cannot map the kernel's sums");
	self->seen_calls = xcalloc(tracer->sums.count, sizeof(*self->seen_calls));
	self->pace = (struct pace){ AFFORDABLE_SHARE, MOST_DUTY, 2 * NS_PER_MS, MOST_LENGTH_NS };
	return 0;
}

/* The calibration has left a window open. */
static void windows_ready(struct tracer *tracer, void *state)
{
	struct loader *loader = &tracer->loader;
	struct windows *self = state;

	toggle_window(loader);
	detach(loader);
	self->due_ns = monotonic_ns() + FIRST_GAP_NS + arc4random_uniform(FIRST_GAP_NS);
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
	uint64_t length_ns = pace_length_ns(&self->pace);
	double period_ns = tracer->calibration.sample_ns / SAMPLING_SHARE_IN_WINDOWS;
	AUTO_FREE struct cpu_state *before = loader_read_cpus(loader);
	struct window window = { 0 };
	uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int code = ATTACH(loader, on_switch, err);

	/* More samples tell better how far a window slows the target, but cost it time too. */
	if (tracer->sampling.sampler)
		sampler_hurry(tracer->sampling.sampler, fmax(LEAST_PERIOD_NS, period_ns));

	uint64_t began_ns = monotonic_ns();

	code = code ?: loader_attach_calls(loader, err);
	if (code)
		return code;

	uint64_t opened_ns = loader->skeleton->bss->call_windows.opened_ns = monotonic_ns();

	toggle_window(loader);
	tracer_sleep(tracer, opened_ns + length_ns);
	toggle_window(loader);

	uint64_t closed_ns = monotonic_ns();

	loader_detach_calls(loader);
	window.open_ns = (double)(closed_ns - opened_ns);
	window.edges_ns = (double)(monotonic_ns() - began_ns) - window.open_ns;

	struct window_usage window_usage = { window.open_ns,
					     take_strata(tracer, before, closed_ns, &window) };

	detach(loader);
	sampling_redraw(tracer);
	window_usage.patching_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
	self->evidence.patching_ns += window_usage.patching_ns;
	window_sums_add(&self->evidence.sums, &window);
	add_rows(self, &tracer->sums, &window);
	self->due_ns = monotonic_ns() + pace_gap_ns(&self->pace, window_usage);
	return 0;
}

static void windows_drain(struct tracer *tracer UNUSED, void *state, struct evidence *evidence)
{
	struct windows *self = state;

	self->pace.interval_ns = (double)evidence->duration_ns;
	evidence->windows = self->evidence;
	evidence->windows.present = true;
	self->evidence = (struct window_evidence){ 0 };
}

static void windows_close(struct tracer *tracer, void *state)
{
	struct windows *self = state;

	loader_unmap_array(tracer->loader.skeleton->maps.row_strata, self->row_strata);
	free(self->seen_calls);
	vec_free(&self->evidence.rows);
}

const struct source windows_source = {
	.state_size = sizeof(struct windows),
	.wanted = windows_wanted,
	.prepare = windows_prepare,
	.open = windows_open,
	.limit = windows_limit,
	.ready = windows_ready,
	.due_ns = windows_due_ns,
	.tick = windows_tick,
	.drain = windows_drain,
	.close = windows_close,
};
