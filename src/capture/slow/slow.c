/*
 * The source of single slow calls. The programs send every call that may belong in the list (see
 * bpf/slow/report.h), and this keeps those that do.
 */
#include "capture/core/source.h"

#include "base/clock.h"
#include "capture/slow/slow_call.h"
#include "capture/core/stack_ring.h"
#include "capture/rows/labels.h"
#include "system/host/privileges.h"

#define TICK_NS (20 * NS_PER_MS)
#define RING_BYTES (32U << 20)
#define LARGE_RING_BYTES (128U << 20) /* for more calls than usual */
#define REMEMBERED_THREADS 4096	      /* whose longest sleeps and closing files are remembered */

/* The best calls of one interval so far, with times by the monotonic clock. */
struct candidates {
	struct slow_calls list;
	double threshold_ns; /* once the list is full, its lowest score */
};

struct slow_state {
	struct tracer *tracer;
	struct slow_rules *rules;
	struct stack_ring ring; /* it has no symbols if stacks cannot be named */
	struct sleep_set sleeps;
	struct candidates present;
	struct candidates ending; /* of the interval that is being drained */
	bool is_draining;
	VEC(struct slow_event) in_progress; /* at that interval's end */
	uint64_t due_ns;
	bool was_late;
};

static bool slow_wanted(const struct trace_request *request)
{
	return request->slow.most;
}

static void slow_prepare(struct tracer *tracer)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;

	LOAD(&tracer->loader, collect_slow_calls);
	labels_read_names(&tracer->loader);
	skeleton->rodata->lists_slow_calls = true;
	stack_ring_prepare(tracer, RING_OF_SLOW_CALLS);
	skeleton->bss->slow_rules.least_ns = INT64_MAX; /* no call of the calibration is sent */
	bpf_map__set_max_entries(skeleton->maps.slow_calls,
				 tracer->request->slow.most > USUAL_SLOW_CALLS ? LARGE_RING_BYTES
									       : RING_BYTES);
	bpf_map__set_max_entries(skeleton->maps.slow_scratch, SCRATCH_COUNT);
	bpf_map__set_max_entries(skeleton->maps.running_timers, tracer->loader.cpu_count);
	bpf_map__set_max_entries(skeleton->maps.long_sleeps, REMEMBERED_THREADS);
	bpf_map__set_max_entries(skeleton->maps.saved_subjects, REMEMBERED_THREADS);
}

/* Cuts the list to the calls that are wanted, and works its threshold out again. */
static void trim(struct candidates *candidates)
{
	struct slow_calls *list = &candidates->list;

	slow_calls_trim(list);
	candidates->threshold_ns = list->calls.len == list->limits.most ? INFINITY : 0;
	vec_each(call, &list->calls)
		candidates->threshold_ns =
			fmin(candidates->threshold_ns, slow_call_worth_ns(call, list->limits));
}

/*
 * Naming a call takes far longer than measuring it, so only one that may stay is named. Returns as
 * a stack_taker does.
 */
static bool consider(struct slow_state *self, struct candidates *candidates,
		     const struct slow_record *record, size_t size, bool may_wait)
{
	const struct slow_event *event = &record->event;
	struct slow_calls *list = &candidates->list;
	struct slow_call call = slow_call_measure(event, &self->sleeps);

	if (slow_call_worth_ns(&call, list->limits) <= candidates->threshold_ns) {
		list->left_out += list->limits.least_ns && call.end != END_IN_PROGRESS;
		return true;
	}

	bool is_late = !slow_call_name(&call, record, size, &self->ring);

	if (is_late && may_wait) {
		slow_call_free(&call);
		return false;
	}
	self->was_late |= is_late;
	call.start_unseen = event->timer.began_ns == self->tracer->loader.control->start_ns;
	*vec_push(&list->calls) = call;
	if (list->calls.len > list->limits.most + list->limits.most / 4)
		trim(candidates);
	return true;
}

static bool take_record(void *state, const void *data, size_t size, bool may_wait)
{
	const struct slow_record *record = data;
	struct slow_state *self = state;
	bool is_earlier = self->is_draining && record->event.side != self->rules->side;

	return consider(self, is_earlier ? &self->ending : &self->present, record, size, may_wait);
}

static int slow_open(struct tracer *tracer, void *state, struct error *err)
{
	struct slow_limits limits = tracer->request->slow;
	struct loader *loader = &tracer->loader;
	struct slow_state *self = state;

	*self = (struct slow_state){ tracer,
				     &loader->skeleton->bss->slow_rules,
				     { take_record, self },
				     .sleeps.symbols = tracer->symbols,
				     .present.list.limits = limits };
	if (user_symbols_open(&self->ring.symbols, tracer->request->unwind))
		note_add(&tracer->notes, NOTE_SLOW_WITHOUT_STACKS,
			 privileges_cure_for_perf_events(), 0);
	return ATTACH(loader, collect_slow_calls, err)
		       ?: stack_ring_open(&self->ring, loader, RING_OF_SLOW_CALLS,
					  loader->skeleton->maps.slow_calls, err);
}

static void slow_ready(struct tracer *tracer, void *state)
{
	struct slow_limits limits = tracer->request->slow;

	*((struct slow_state *)state)->rules =
		(struct slow_rules){ limits.least_ns, limits.most, limits.least_ns > 0 };
}

static uint64_t slow_due_ns(const void *state)
{
	return ((const struct slow_state *)state)->due_ns;
}

/*
 * The programs know the threshold only to a bucket, and only from the lower bounds of scores. Here
 * it is exact, so it is handed back to them.
 */
static int slow_tick(struct tracer *tracer UNUSED, void *state, struct error *err UNUSED)
{
	struct slow_state *self = state;
	struct top_n *top = &self->rules->top_n[self->rules->side];
	size_t before = self->present.list.calls.len;

	self->due_ns = monotonic_ns() + TICK_NS;
	stack_ring_tick(&self->ring);
	if (self->present.list.calls.len != before)
		trim(&self->present);
	if (self->present.threshold_ns > (double)top->threshold_ns)
		top->threshold_ns = (uint64_t)self->present.threshold_ns;
	return 0;
}

static int keep_in_progress(void *state, void *event, size_t size UNUSED)
{
	*vec_push(&((struct slow_state *)state)->in_progress) = *(struct slow_event *)event;
	return 0;
}

/*
 * A running thread's timer is in its CPU's state, where the iterator cannot look. So those are
 * copied to a map first.
 */
static void take_calls_in_progress(struct slow_state *self)
{
	const struct loader *loader = &self->tracer->loader;
	const struct bpf_map *running = loader->skeleton->maps.running_timers;
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);

	for (const struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++)
		if (cpu->traced && cpu->slow.began_ns)
			loader_map_update(loader, running, &cpu->task, &cpu->slow);
	tracer_read_tasks(self->tracer, loader->skeleton->links.collect_slow_calls,
			  sizeof(struct slow_event), keep_in_progress, self);
	for (const struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++)
		loader_map_delete(loader, running, &cpu->task);
}

/* Turns the programs to the other filter. After the last interval, that lets no call through. */
static void slow_cut(struct tracer *tracer, void *state)
{
	struct slow_state *self = state;
	struct slow_rules *rules = self->rules;

	take_calls_in_progress(self);
	rules->top_n[!rules->side] =
		(struct top_n){ .threshold_ns = tracer->ending ? INT64_MAX : 0 };
	__atomic_store_n(&rules->side, !rules->side, __ATOMIC_SEQ_CST);
}

static void slow_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct slow_state *self = state;
	struct candidates *ending = &self->ending;
	const struct top_n *top = &self->rules->top_n[!self->rules->side];

	*ending = self->present;
	self->present = (struct candidates){ .list.limits = ending->list.limits };
	self->is_draining = true;
	stack_ring_begin_drain(&self->ring, tracer);
	/* These come first, since their threads' memory may soon change. */
	vec_each(event, &self->in_progress)
		consider(self, ending, (const struct slow_record *)event, sizeof(*event), false);
	vec_free(&self->in_progress);
	stack_ring_drain(&self->ring);
	self->is_draining = false;
	if (self->rules->by_total)
		ending->list.left_out += top->passed_over + top->lost;
	if (top->lost)
		note_add(&evidence->notes, NOTE_SLOW_LOST, NULL, 0);
	if (self->ring.symbols)
		user_symbols_add_notes(self->ring.symbols, &evidence->notes);
	if (self->was_late)
		note_add(&evidence->notes, NOTE_NAMES_LATE, NULL, 0);
	self->was_late = false;
	evidence->lost += top->lost;
	slow_calls_add(&evidence->slow, &ending->list,
		       -(int64_t)(tracer->taken_ns - evidence->duration_ns));
	slow_calls_free(&ending->list);
	vec_each(call, &evidence->slow.calls)
		sums_name_row(&tracer->sums, call->row);
}

static void slow_close(struct tracer *tracer UNUSED, void *state)
{
	struct slow_state *self = state;

	stack_ring_close(&self->ring);
	sleep_set_free(&self->sleeps);
	slow_calls_free(&self->present.list);
}

/* A single call needs as many samples late in a trace as early. */
static void slow_limit(const void *state UNUSED, struct sampling_limits *limits)
{
	limits->slows_down = false;
}

const struct source slow_source = {
	.state_size = sizeof(struct slow_state),
	.wanted = slow_wanted,
	.prepare = slow_prepare,
	.open = slow_open,
	.limit = slow_limit,
	.ready = slow_ready,
	.due_ns = slow_due_ns,
	.tick = slow_tick,
	.cut = slow_cut,
	.drain = slow_drain,
	.close = slow_close,
};
