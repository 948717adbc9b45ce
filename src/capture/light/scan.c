/*
 * The source of the waits and the CPU time of --light: scans of all threads, and scheduler windows.
 * src/analysis/light/README.md explains them, and gives the reason for each constant.
 */
#include "capture/core/source.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/light/pace.h"
#include "capture/core/sleep_set.h"

#define RING_BYTES_PER_CPU (256U << 10)

/* A scan visits every task of the machine, so a large one gets fewer. */
#define SCAN_SHARE 0.001 /* of one CPU */
#define LEAST_SCAN_PERIOD_NS (20 * NS_PER_MS)
#define MOST_SCAN_PERIOD_NS (300 * NS_PER_MS) /* so that two fall into any second */
#define FIRST_SCAN_PERIOD_NS (4 * NS_PER_MS)  /* since the target may soon be gone */
#define MOST_SENT 128			      /* of the active threads that a scan finds waiting */
#define SCAN_PERIOD_GROWTH 1.25

/* With thousands of threads, even those few would be too dear. These bound all scans together. */
#define MOST_SCAN_SHARE 0.005
#define FREE_SCAN_NS (100 * NS_PER_MS)

/* The shares of the busiest CPU that scheduler windows may cost the target, and bystanders. */
#define SCHED_WINDOW_SHARE 0.005
#define BYSTANDERS_SHARE 0.0015
#define MOST_SCHED_WINDOW_DUTY 0.5
#define MOST_SCHED_WINDOW_NS (500 * NS_PER_MS)
#define FIRST_SCHED_WINDOW_NS (8 * NS_PER_MS)

struct scan {
	struct scan_control *orders;
	struct ring_buffer *ring;
	struct sleep_set sleeps;
	struct scan_evidence evidence;
	uint64_t scan_due_ns;
	double scan_cost_ns;	      /* of late */
	double paid_ns;		      /* until when the scans so far have used their share */
	uint64_t sched_window_due_ns; /* when the next opens, or the open one ends */
	struct pace pace;
	struct cpu_state *at_opening; /* NULL between scheduler windows */
	uint64_t attaching_ns;	      /* our CPU time in attaching for the open window */
	uint64_t tool_ns;	      /* our CPU time at the last drain */
};

static bool scan_wanted(const struct trace_request *request)
{
	return request->light;
}

static void scan_prepare(struct tracer *tracer)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;

	loader_size_ring(&tracer->loader, skeleton->maps.sleeps, RING_BYTES_PER_CPU);
	bpf_map__set_max_entries(skeleton->maps.windowed, SCHED_WINDOW_KEYS);
	LOAD(&tracer->loader, scan_threads);
	LOAD(&tracer->loader, on_thread_exit);
	LOAD(&tracer->loader, on_thread_free);
	LOAD(&tracer->loader, on_switch_in_window);
	LOAD(&tracer->loader, on_waking_in_window);
}

static int add_event(void *state, void *data, size_t size UNUSED)
{
	const struct sleep_event *event = data;
	struct scan *self = state;
	struct off_cpu_sum key = { event->row_id, event->light.stratum % STRATA,
				   event->light.state };
	double ns = (double)event->ns;

	if (event->light.source == SEEN_THROUGHOUT)
		scan_add_certain(&self->evidence, key, ns);
	if (event->light.source == SEEN_AT_SCAN)
		scan_add_sampled(&self->evidence, key, ns);
	if (!event->depth)
		return 0;
	/*
	 * A scan's sample stands for a whole period, and a window's only for the time that windows
	 * were open. Scaling the first down by the windows' duty gives both about the same weight
	 * among a row's reasons.
	 */
	if (event->light.source == SEEN_AT_SCAN)
		ns *= self->pace.length_ns / fmax(self->pace.length_ns, self->pace.cycle_ns);
	if (event->light.source == SEEN_THROUGHOUT)
		sleep_set_add(&self->sleeps, event);
	else
		sleep_set_add_drawn(&self->sleeps, event, fmax(ns, (double)event->period_ns));
	return 0;
}

static int scan_open(struct tracer *tracer, void *state, struct error *err)
{
	struct loader *loader = &tracer->loader;
	struct scan *self = state;
	int code = ATTACH(loader, scan_threads, err) ?: ATTACH(loader, on_thread_exit, err);

	self->orders = &loader->skeleton->bss->scan_control;
	self->orders->scan_period_ns = FIRST_SCAN_PERIOD_NS;
	self->pace = (struct pace){ SCHED_WINDOW_SHARE, MOST_SCHED_WINDOW_DUTY,
				    FIRST_SCHED_WINDOW_NS, MOST_SCHED_WINDOW_NS };
	self->sleeps.symbols = tracer->symbols;
	self->tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	loader->control->sends_sleeps = tracer->symbols != NULL;
	code = code ?: ATTACH(loader, on_thread_free, err);
	return code
		       ?: loader_open_ring(&self->ring, loader->skeleton->maps.sleeps, add_event,
					   self, err);
}

/* The earliest time for a scan that could wait. */
static uint64_t affordable_at_ns(const struct scan *self)
{
	return (uint64_t)fmax((double)monotonic_ns(),
			      self->paid_ns - FREE_SCAN_NS / MOST_SCAN_SHARE);
}

static void scan_threads(struct tracer *tracer, struct scan *self)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	self->orders->one_in = 1 + self->orders->off_cpu_threads / MOST_SENT;
	self->orders->off_cpu_threads = 0;
	tracer_read_tasks(tracer, tracer->loader.skeleton->links.scan_threads, UNENDED_SLEEP_BYTES,
			  add_event, self);
	ring_buffer__consume(self->ring);

	double cost_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
	double now_ns = (double)monotonic_ns();

	self->scan_cost_ns += (cost_ns - self->scan_cost_ns) / 8;
	self->paid_ns = fmax(self->paid_ns, now_ns) + cost_ns / MOST_SCAN_SHARE;

	double scan_period_ns =
		fmin(fmax(LEAST_SCAN_PERIOD_NS, self->scan_cost_ns / SCAN_SHARE),
		     fmin(MOST_SCAN_PERIOD_NS, SCAN_PERIOD_GROWTH * self->orders->scan_period_ns));
	uint64_t from_ns = affordable_at_ns(self);

	self->orders->scan_period_ns = (uint64_t)(scan_period_ns + (double)from_ns - now_ns);
	self->scan_due_ns = from_ns + (uint64_t)scan_period_ns / 2 +
			    arc4random_uniform((uint32_t)scan_period_ns);
}

/*
 * A long scheduler window is read in slices, one at each scan. The spread between slices gives the
 * error.
 */
static void take_windowed(const struct loader *loader, struct scan_evidence *evidence)
{
	struct sched_window_key keys[SCHED_WINDOW_KEYS];
	__u64 sums_ns[SCHED_WINDOW_KEYS];
	__u32 count = SCHED_WINDOW_KEYS, bucket;
	int code = bpf_map_lookup_and_delete_batch(bpf_map__fd(loader->skeleton->maps.windowed),
						   NULL, &bucket, keys, sums_ns, &count, NULL);

	/* ENOENT says that it has reached the map's end. */
	if (code && code != -ENOENT)
		return;

	AUTO_FREE struct windowed_time *parts = xcalloc(count, sizeof(*parts));

	for (__u32 i = 0; i < count; i++)
		parts[i] =
			(struct windowed_time){ { keys[i].row_id, keys[i].stratum, keys[i].state },
						(double)sums_ns[i] };
	scan_add_sched_window(evidence, parts, count);
}

/* The scan tells the programs where those threads are that are already waiting. */
static int open_sched_window(struct tracer *tracer, struct scan *self, struct error *err)
{
	struct loader *loader = &tracer->loader;
	uint64_t length_ns = pace_length_ns(&self->pace);
	uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int code = ATTACH(loader, on_switch_in_window, err)
			   ?: ATTACH(loader, on_waking_in_window, err);

	if (code)
		return code;
	self->attaching_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
	self->at_opening = loader_read_cpus(loader);
	self->orders->opened_ns = monotonic_ns();
	self->orders->in_sched_window = true;
	scan_threads(tracer, self);
	self->sched_window_due_ns = monotonic_ns() + length_ns;
	return 0;
}

static void end_sched_window(struct tracer *tracer, struct scan *self)
{
	struct loader *loader = &tracer->loader;

	self->orders->ends_sched_window = true;
	scan_threads(tracer, self);
	self->orders->ends_sched_window = self->orders->in_sched_window = false;

	struct window_usage window_usage = { (double)(monotonic_ns() - self->orders->opened_ns) };
	uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	DETACH(loader, on_switch_in_window);
	DETACH(loader, on_waking_in_window);
	window_usage.patching_ns =
		(double)(self->attaching_ns + clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
	self->evidence.patching_ns += window_usage.patching_ns;
	take_windowed(loader, &self->evidence);

	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	AUTO_FREE struct cpu_state *before = self->at_opening;

	self->at_opening = NULL;
	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++) {
		double own = (double)(cpus[cpu].light.windowed_switches -
				      before[cpu].light.windowed_switches);
		double others = (double)(cpus[cpu].light.switches - before[cpu].light.switches);
		double switches = own + others * SCHED_WINDOW_SHARE / BYSTANDERS_SHARE;

		window_usage.cost_ns = fmax(window_usage.cost_ns,
					    switches * windowed_switch_ns(&tracer->calibration));
		self->evidence.windowed_switches += own;
	}
	self->sched_window_due_ns = affordable_at_ns(self) + pace_gap_ns(&self->pace, window_usage);
}

static uint64_t scan_due_ns(const void *state)
{
	const struct scan *self = state;

	return self->scan_due_ns < self->sched_window_due_ns ? self->scan_due_ns
							     : self->sched_window_due_ns;
}

static int scan_tick(struct tracer *tracer, void *state, struct error *err)
{
	struct scan *self = state;
	bool sched_window_is_due = monotonic_ns() >= self->sched_window_due_ns;

	if (sched_window_is_due && !self->at_opening)
		return open_sched_window(tracer, self, err);
	if (sched_window_is_due)
		end_sched_window(tracer, self);
	else
		scan_threads(tracer, self);
	if (self->at_opening)
		take_windowed(&tracer->loader, &self->evidence);
	return 0;
}

static void take_totals(struct stratum_totals *totals, struct stratum_tally *whole,
			struct off_cpu_total *off_cpu)
{
	struct thread_counters *grown = &totals->grown;

	*whole = (struct stratum_tally){
		.on_cpu_ns = (double)take(&grown->on_cpu_ns),
		.queued_ns = fmax(0, (double)(int64_t)take(&grown->queued_ns)),
		.sleeps = (double)take(&grown->sleeps),
		.minor_faults = (double)take(&grown->minor_faults),
		.file_calls = { (double)take(&grown->file_calls[0]),
				(double)take(&grown->file_calls[1]) },
	};
	for (int total = 0; total < OFF_CPU_TOTALS; total++)
		off_cpu[total].ns = (double)(int64_t)take(&totals->active_ns[total]);
}

static void scan_cut(struct tracer *tracer, void *state)
{
	struct scan *self = state;

	self->pace.interval_ns = (double)tracer->interval_ns;
	self->orders->interval_end_ns = tracer->taken_ns;
	if (self->at_opening)
		end_sched_window(tracer, self);
	else
		scan_threads(tracer, self);
	self->orders->interval_end_ns = 0;
}

static void scan_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct scan *self = state;
	uint64_t tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	for (int stratum = 0; stratum < STRATA; stratum++) {
		struct stratum_tally *whole = &self->evidence.whole[stratum];

		take_totals(&tracer->loader.skeleton->bss->stratum_totals[stratum], whole,
			    self->evidence.totals[stratum]);
		evidence->on_cpu_ns += whole->on_cpu_ns;
	}
	evidence->outside.present = true;
	evidence->sleeps.present = tracer->symbols;
	sleep_set_take(&self->sleeps, &evidence->sleeps);
	tracer_name_sleep_rows(tracer, &evidence->sleeps);
	vec_each(sum, &self->evidence.off_cpu_sums)
		sums_name_row(&tracer->sums, sum->row);
	evidence->scan = self->evidence;
	evidence->scan.tool_ns = (double)(tool_ns - self->tool_ns);
	self->evidence = (struct scan_evidence){ 0 };
	self->tool_ns = tool_ns;
}

static void scan_close(struct tracer *tracer UNUSED, void *state)
{
	struct scan *self = state;

	ring_buffer__free(self->ring);
	sleep_set_free(&self->sleeps);
	vec_free(&self->evidence.off_cpu_sums);
	free(self->at_opening);
}

const struct source scan_source = {
	.state_size = sizeof(struct scan),
	.wanted = scan_wanted,
	.prepare = scan_prepare,
	.open = scan_open,
	.due_ns = scan_due_ns,
	.tick = scan_tick,
	.cut = scan_cut,
	.drain = scan_drain,
	.close = scan_close,
};
