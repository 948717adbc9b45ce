/* The source of the waits and the CPU time of --light. bpf/ledger.h explains its terms. */
#include "capture/source.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/pace.h"
#include "capture/sleep_set.h"

#define RING_BYTES_PER_CPU (256U << 10)

/* A census visits every task of the machine, so a large one gets fewer. */
#define CENSUS_SHARE 0.001 /* of one CPU */
#define LEAST_STRETCH_NS (20 * NS_PER_MS)
#define MOST_STRETCH_NS (300 * NS_PER_MS) /* so that two fall into any second */
#define FIRST_STRETCH_NS (4 * NS_PER_MS)  /* since the target may soon be gone */
#define MOST_SENT 128			  /* of the restless threads that a census finds absent */
#define STRETCH_GROWTH 1.25

/* The shares of the busiest CPU that glimpses may take from the target, and from bystanders. */
#define GLIMPSE_SHARE 0.005
#define BYSTANDERS_SHARE 0.0015
#define MOST_GLIMPSE_DUTY 0.5
#define MOST_GLIMPSE_NS (500 * NS_PER_MS)
#define FIRST_GLIMPSE_NS (8 * NS_PER_MS)

struct census {
	struct census_orders *orders;
	struct ring_buffer *ring;
	struct sleep_set sleeps;
	struct census_evidence evidence;
	uint64_t census_due_ns;
	double census_cost_ns;	 /* of late */
	uint64_t glimpse_due_ns; /* when the next opens, or the open one ends */
	struct pace pace;
	struct cpu_state *at_opening; /* NULL between glimpses */
	uint64_t attaching_ns;	      /* our CPU time in attaching for the open glimpse */
	uint64_t tool_ns;	      /* our CPU time at the last drain */
};

static bool census_wanted(const struct trace_request *request)
{
	return request->light;
}

static void census_prepare(struct tracer *tracer)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;

	loader_size_ring(&tracer->loader, skeleton->maps.sleeps, RING_BYTES_PER_CPU);
	bpf_map__set_max_entries(skeleton->maps.glimpsed, GLIMPSE_KEYS);
	bpf_program__set_autoload(skeleton->progs.take_census, true);
	bpf_program__set_autoload(skeleton->progs.on_thread_exit, true);
	bpf_program__set_autoload(skeleton->progs.on_thread_free, true);
	bpf_program__set_autoload(skeleton->progs.glimpse_switch, true);
	bpf_program__set_autoload(skeleton->progs.glimpse_waking, true);
	bpf_program__set_autoload(skeleton->progs.on_waking, false);
	bpf_program__set_autoload(skeleton->progs.collect_waits, false);
}

static int add_event(void *state, void *data, size_t size UNUSED)
{
	const struct sleep_event *event = data;
	struct census *self = state;
	struct sighting key = { event->home, event->lane % LANE_COUNT, event->absence };
	double ns = (double)event->ns;

	if (event->sighting == SEEN_THROUGHOUT)
		census_add_certain(&self->evidence, key, ns);
	if (event->sighting == SEEN_AT_CENSUS)
		census_add_met(&self->evidence, key, ns);
	if (!event->depth)
		return 0;
	/* For the reasons within a row, the census and the glimpses weigh about the same. */
	if (event->sighting == SEEN_AT_CENSUS)
		ns *= self->pace.length_ns / fmax(self->pace.length_ns, self->pace.cycle_ns);
	if (event->sighting == SEEN_THROUGHOUT)
		sleep_set_add(&self->sleeps, event);
	else
		sleep_set_add_drawn(&self->sleeps, event, fmax(ns, (double)event->period_ns));
	return 0;
}

static int census_open(struct tracer *tracer, void *state, struct error *err)
{
	struct loader *loader = &tracer->loader;
	struct census *self = state;
	int code = ATTACH(loader, take_census, err) ?: ATTACH(loader, on_thread_exit, err);

	self->orders = &loader->skeleton->bss->census_orders;
	self->orders->stretch_ns = FIRST_STRETCH_NS;
	self->pace = (struct pace){ GLIMPSE_SHARE, MOST_GLIMPSE_DUTY, FIRST_GLIMPSE_NS,
				    MOST_GLIMPSE_NS };
	self->sleeps.homes.symbols = tracer->symbols;
	self->tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	loader->control->sends_sleeps = tracer->symbols != NULL;
	code = code ?: ATTACH(loader, on_thread_free, err);
	return code
		       ?: loader_open_ring(&self->ring, loader->skeleton->maps.sleeps, add_event,
					   self, err);
}

static void take_census(struct tracer *tracer, struct census *self)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	self->orders->one_in = 1 + self->orders->met / MOST_SENT;
	self->orders->met = 0;
	tracer_read_tasks(tracer, tracer->loader.skeleton->links.take_census, UNENDED_SLEEP_BYTES,
			  add_event, self);
	ring_buffer__consume(self->ring);
	self->census_cost_ns +=
		((double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) - self->census_cost_ns) / 8;

	double stretch_ns = fmin(fmax(LEAST_STRETCH_NS, self->census_cost_ns / CENSUS_SHARE),
				 fmin(MOST_STRETCH_NS, STRETCH_GROWTH * self->orders->stretch_ns));

	self->orders->stretch_ns = (uint64_t)stretch_ns;
	self->census_due_ns = monotonic_ns() + self->orders->stretch_ns / 2 +
			      arc4random_uniform((uint32_t)stretch_ns);
}

/* A long glimpse is taken in slices, one at each census, so that their spread gives the error. */
static void take_glimpsed(const struct loader *loader, struct census_evidence *evidence)
{
	struct glimpse_key keys[GLIMPSE_KEYS];
	__u64 sums_ns[GLIMPSE_KEYS];
	__u32 count = GLIMPSE_KEYS, bucket;
	int code = bpf_map_lookup_and_delete_batch(bpf_map__fd(loader->skeleton->maps.glimpsed),
						   NULL, &bucket, keys, sums_ns, &count, NULL);

	/* ENOENT says that it has reached the map's end. */
	if (code && code != -ENOENT)
		return;

	AUTO_FREE struct glimpsed *parts = xcalloc(count, sizeof(*parts));

	for (__u32 i = 0; i < count; i++)
		parts[i] = (struct glimpsed){ { keys[i].home, keys[i].lane, keys[i].absence },
					      (double)sums_ns[i] };
	census_add_glimpse(evidence, parts, count);
}

/* The census tells the programs where those threads are that are absent already. */
static int open_glimpse(struct tracer *tracer, struct census *self, struct error *err)
{
	struct loader *loader = &tracer->loader;
	uint64_t length_ns = pace_length_ns(&self->pace);
	uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int code = ATTACH(loader, glimpse_switch, err) ?: ATTACH(loader, glimpse_waking, err);

	if (code)
		return code;
	self->attaching_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
	self->at_opening = loader_read_cpus(loader);
	self->orders->opened_ns = monotonic_ns();
	self->orders->glimpsing = true;
	take_census(tracer, self);
	self->glimpse_due_ns = monotonic_ns() + length_ns;
	return 0;
}

static void end_glimpse(struct tracer *tracer, struct census *self)
{
	struct loader *loader = &tracer->loader;

	self->orders->ends_glimpse = true;
	take_census(tracer, self);
	self->orders->ends_glimpse = self->orders->glimpsing = false;

	struct outing outing = { (double)(monotonic_ns() - self->orders->opened_ns) };
	uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	DETACH(loader, glimpse_switch);
	DETACH(loader, glimpse_waking);
	outing.patching_ns =
		(double)(self->attaching_ns + clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
	self->evidence.patching_ns += outing.patching_ns;
	take_glimpsed(loader, &self->evidence);

	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	AUTO_FREE struct cpu_state *before = self->at_opening;

	self->at_opening = NULL;
	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++) {
		double own = (double)(cpus[cpu].glimpsed_turns - before[cpu].glimpsed_turns);
		double others = (double)(cpus[cpu].turns - before[cpu].turns);
		double turns = own + others * GLIMPSE_SHARE / BYSTANDERS_SHARE;

		outing.cost_ns =
			fmax(outing.cost_ns, turns * glimpse_turn_ns(&tracer->calibration));
		self->evidence.glimpsed_turns += own;
	}
	self->glimpse_due_ns = monotonic_ns() + pace_gap_ns(&self->pace, outing);
}

static uint64_t census_due_ns(const void *state)
{
	const struct census *self = state;

	return self->census_due_ns < self->glimpse_due_ns ? self->census_due_ns
							  : self->glimpse_due_ns;
}

static int census_tick(struct tracer *tracer, void *state, struct error *err)
{
	struct census *self = state;
	bool glimpse_is_due = monotonic_ns() >= self->glimpse_due_ns;

	if (glimpse_is_due && !self->at_opening)
		return open_glimpse(tracer, self, err);
	if (glimpse_is_due)
		end_glimpse(tracer, self);
	else
		take_census(tracer, self);
	if (self->at_opening)
		take_glimpsed(&tracer->loader, &self->evidence);
	return 0;
}

static void take_totals(struct lane_totals *totals, struct lane_tally *whole, struct pool *pools)
{
	struct thread_counters *grown = &totals->grown;

	*whole = (struct lane_tally){
		.on_cpu_ns = (double)take(&grown->on_cpu_ns),
		.queued_ns = fmax(0, (double)(int64_t)take(&grown->queued_ns)),
		.sleeps = (double)take(&grown->sleeps),
		.file_calls = { (double)take(&grown->file_calls[0]),
				(double)take(&grown->file_calls[1]) },
	};
	for (int pool = 0; pool < POOL_COUNT; pool++)
		pools[pool].ns = (double)(int64_t)take(&totals->restless_ns[pool]);
}

static void census_cut(struct tracer *tracer, void *state)
{
	struct census *self = state;

	self->pace.interval_ns = (double)tracer->interval_ns;
	self->orders->interval_end_ns = tracer->taken_ns;
	if (self->at_opening)
		end_glimpse(tracer, self);
	else
		take_census(tracer, self);
	self->orders->interval_end_ns = 0;
}

static void census_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct census *self = state;
	uint64_t tool_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	for (int lane = 0; lane < LANE_COUNT; lane++) {
		struct lane_tally *whole = &evidence->windows.sums.whole[lane];

		take_totals(&tracer->loader.skeleton->bss->lane_totals[lane], whole,
			    self->evidence.pools[lane]);
		evidence->on_cpu_ns += whole->on_cpu_ns;
	}
	evidence->sleeps.present = tracer->symbols;
	sleep_set_take(&self->sleeps, &evidence->sleeps);
	evidence->census = self->evidence;
	evidence->census.tool_ns = (double)(tool_ns - self->tool_ns);
	self->evidence = (struct census_evidence){ 0 };
	self->tool_ns = tool_ns;
}

static void census_close(struct tracer *tracer UNUSED, void *state)
{
	struct census *self = state;

	ring_buffer__free(self->ring);
	sleep_set_free(&self->sleeps);
	vec_free(&self->evidence.sightings);
	free(self->at_opening);
}

const struct source census_source = {
	.state_size = sizeof(struct census),
	.wanted = census_wanted,
	.prepare = census_prepare,
	.open = census_open,
	.due_ns = census_due_ns,
	.tick = census_tick,
	.cut = census_cut,
	.drain = census_drain,
	.close = census_close,
};
