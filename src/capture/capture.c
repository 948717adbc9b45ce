#include "capture/capture.h"

#include <errno.h>
#include <pthread.h>

#include "analysis/advice/advice.h"
#include "analysis/analyse.h"
#include "analysis/heaviest.h"
#include "analysis/part_pool.h"
#include "base/clock.h"
#include "capture/core/calibrate.h"
#include "capture/core/source.h"
#include "system/host/descriptors.h"
#include "system/host/facts.h"
#include "system/host/huge_pages.h"
#include "system/host/priority.h"
#include "system/host/privileges.h"

#define TICK_NS (50 * NS_PER_MS)

/*
 * If we get a CPU this late, we raise our priority, or rings would overflow. We do not do so
 * sooner, since our work then delays a target that shares our CPU.
 */
#define STARVED_NS (20 * NS_PER_MS)

/* For what is opened for a moment: the report's file, a file in /proc, a probe's program. */
#define SPARE_DESCRIPTORS 6

extern const struct source probes_source, slow_source, waits_source, scan_source, samples_source,
	counts_source, windows_source, stacks_source, affinity_source, uring_source, faults_source,
	rivals_source, roots_source, network_source, examples_source;

/* Their order does not matter. */
static const struct source *const sources[] = {
	&probes_source, &waits_source,	&scan_source,	 &samples_source, &affinity_source,
	&uring_source,	&counts_source, &windows_source, &slow_source,	  &stacks_source,
	&faults_source, &rivals_source, &roots_source,	 &network_source, &examples_source,
};

struct open_source {
	const struct source *source;
	void *state;
};

struct capture {
	struct tracer tracer;
	VEC(struct open_source) sources;
	struct machine machine;
	struct result earlier; /* what has been drained ahead of the next report */
	uint64_t rested_ns;
	uint64_t start_ns;
	int64_t unix_offset_ns; /* read once, so that setting the date cannot move an interval */
	uint64_t tick_ns;	/* when the sources without a schedule of their own are next due */
};

static bool is_wanted(const struct source *source, const struct trace_request *request)
{
	return !source->wanted || source->wanted(request);
}

/* Without free descriptors, libbpf's tests of the kernel fail, and it blames the kernel. */
static int require_room_to_load(const struct loader *loader, struct error *err)
{
	size_t count = SPARE_DESCRIPTORS;
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_map(map, loader->skeleton->obj)
		count++;
	bpf_object__for_each_program(program, loader->skeleton->obj)
		count += bpf_program__autoload(program);
	return descriptors_require(count, err);
}

/*
 * A shortage of descriptors looks like other errors, so this check comes last and overrules them. A
 * step that failed has closed its descriptor on each CPU, so those are asked for too.
 */
static int require_spare_room(const struct tracer *tracer, int code, struct error *err)
{
	bool gave_back = code || (tracer->can_sample && !tracer->sampling.sampler);

	return descriptors_require(SPARE_DESCRIPTORS + (gave_back ? tracer->loader.cpu_count : 0),
				   err)
		       ?: code;
}

/* Returns with `*had_expendable` set if a source was prepared that the trace can do without. */
static int try_programs(struct tracer *tracer, bool with_expendable, bool *had_expendable,
			struct error *err)
{
	const struct trace_request *request = tracer->request;
	bool is_lean = !grouping_keys(request->by) && !request->slow.most;
	int code = loader_open(&tracer->loader, request, is_lean, err);

	if (code)
		return code;
	sums_prepare(&tracer->sums, &tracer->loader);
	cgroups_prepare(&tracer->loader, request);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		const struct source *source = sources[i];

		if (!source->prepare || !is_wanted(source, request) ||
		    (source->is_expendable && !with_expendable))
			continue;
		*had_expendable |= source->is_expendable;
		source->prepare(tracer);
	}
	return require_room_to_load(&tracer->loader, err) ?: loader_load(&tracer->loader, err);
}

/* A kernel that refuses the programs of an expendable source may take the rest. */
static int load_programs(struct tracer *tracer, struct error *err)
{
	bool had_expendable = false;
	int code = try_programs(tracer, true, &had_expendable, err);

	if (code && code != -ENOMEM && code != -EMFILE && had_expendable) {
		loader_close(&tracer->loader);
		tracer->loader = (struct loader){ 0 };
		code = try_programs(tracer, false, &had_expendable, err);
	}
	return code ?: sums_open(&tracer->sums, err);
}

static void *load_symbols(void *tracer)
{
	((struct tracer *)tracer)->symbols = kernel_symbols_load();
	return NULL;
}

/* The kernel takes as long to print its symbols as to verify us. Nothing runs beside the timing. */
static int load_and_calibrate(struct tracer *tracer, struct error *err)
{
	pthread_t reader;
	bool aside = !pthread_create(&reader, NULL, load_symbols, tracer);
	int code = load_programs(tracer, err);

	if (aside)
		pthread_join(reader, NULL);
	else
		load_symbols(tracer);
	return code ?: calibrate(tracer, err);
}

static void close_last_source(struct capture *capture)
{
	struct open_source *last = &capture->sources.at[--capture->sources.len];

	if (last->source->close)
		last->source->close(&capture->tracer, last->state);
	free(last->state);
}

static int open_source(struct capture *capture, const struct source *source, struct error *err)
{
	void *state = xcalloc(1, source->state_size);
	int code = source->open ? source->open(&capture->tracer, state, err) : 0;

	*vec_push(&capture->sources) = (struct open_source){ source, state };
	if (code != SOURCE_DECLINES)
		return code;
	close_last_source(capture);
	return 0;
}

static void begin_sampling(struct capture *capture)
{
	struct tracer *tracer = &capture->tracer;
	struct sampling_limits limits = {
		.share = USUAL_SAMPLING_SHARE,
		.starts_fast = tracer->request->target.kind == TARGET_COMMAND,
		.slows_down = !tracer->request->keeps_rates,
		.tick_ns = TICK_NS,
	};

	vec_each(open, &capture->sources)
		if (open->source->limit)
			open->source->limit(open->state, &limits);
	tracer->tick_ns = limits.tick_ns;
	sampling_open(tracer, limits);
}

static void make_ready(struct capture *capture)
{
	struct tracer *tracer = &capture->tracer;

	if (tracer->request->uncorrected) {
		tracer->calibration.residue_ns.value = tracer->calibration.stopwatch_ns = 0;
		tracer->calibration.probes = (struct probe_costs){ 0 };
		tracer->calibration.switches = (struct switch_costs){ 0 };
	}
	loader_set_costs(&tracer->loader, &tracer->calibration);
	vec_each(open, &capture->sources)
		if (open->source->ready)
			open->source->ready(tracer, open->state);
}

int capture_open(struct capture **result, const struct trace_request *request, struct error *err)
{
	struct capture *capture = xcalloc(1, sizeof(*capture));
	struct tracer *tracer = &capture->tracer;
	int code = target_open(&tracer->target, &request->target, err);

	tracer->request = request;
	tracer->alarm_fd = -1;
	code = code ?: privileges_check(err) ?: load_and_calibrate(tracer, err);
	code = code
		       ?: cgroups_open(&tracer->cgroups, &tracer->loader, &tracer->target, request,
				       err);
	for (size_t i = 0; i < ARRAY_SIZE(sources) && !code; i++)
		if (is_wanted(sources[i], request))
			code = open_source(capture, sources[i], err);
	if (!code)
		begin_sampling(capture);
	if (request->light) /* It runs for weeks, and must stay small. */
		huge_pages_decline();
	code = require_spare_room(tracer, code, err);
	if (code) {
		capture_close(capture);
		return code;
	}
	make_ready(capture);
	host_describe(&capture->machine);
	*result = capture;
	return 0;
}

int capture_start(struct capture *capture, struct capture_scope *scope, struct error *err)
{
	struct tracer *tracer = &capture->tracer;
	const struct status *status = tracer->loader.status;

	tracer->taken_ns = monotonic_ns();
	capture->unix_offset_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - tracer->taken_ns);

	int code = loader_start(&tracer->loader, &tracer->request->target, &tracer->target, err);

	vec_each(open, &capture->sources)
		if (!code && open->source->start)
			code = open->source->start(tracer, open->state, err);
	capture->start_ns = monotonic_ns();
	capture->tick_ns = capture->start_ns + tracer->tick_ns;
	*scope = (struct capture_scope){
		.engine = ENGINE_SAMPLE,
		.counting = tracer->loader.is_classic	? COUNTING_CLASSIC
			    : tracer->loader.preemption ? COUNTING_MAY_SKIP
							: COUNTING_RAW,
		.samples = tracer->sampling.sampler,
		.processes = status->marked_processes ?: status->marked_threads > 0,
		.thread = tracer->target.thread,
		.owner = tracer->target.owner,
	};
	vec_each(open, &capture->sources)
		if (open->source->describe)
			open->source->describe(open->state, scope);
	return code;
}

struct launched *capture_command(struct capture *capture)
{
	return &capture->tracer.target.command;
}

static uint64_t due_ns(const struct capture *capture, const struct open_source *open)
{
	return open->source->due_ns ? open->source->due_ns(open->state) : capture->tick_ns;
}

/* The time for which we have had no CPU, since some moment. */
static uint64_t off_cpu_ns(void)
{
	uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	return monotonic_ns() - used_ns;
}

/* A crowd of threads can also preempt us in the midst of our work, while the rings go on filling.
 */
static void raise_if_starved(const struct tracer *tracer, uint64_t before_ns)
{
	if (!tracer->ending && !tracer->request->light && off_cpu_ns() > before_ns + STARVED_NS)
		priority_raise();
}

static int tick(struct capture *capture, struct error *err)
{
	uint64_t now_ns = monotonic_ns();
	int code = 0;

	vec_each(open, &capture->sources) {
		if (code || !open->source->tick || now_ns < due_ns(capture, open))
			continue;

		uint64_t before_ns = capture->tracer.request->light ? 0 : off_cpu_ns();

		code = open->source->tick(&capture->tracer, open->state, err);
		raise_if_starved(&capture->tracer, before_ns);
	}
	if (now_ns >= capture->tick_ns) {
		sampling_tick(&capture->tracer);
		capture->tick_ns = monotonic_ns() + capture->tracer.tick_ns;
	}
	return code;
}

static void drain(struct capture *capture, bool last, struct result *result)
{
	struct tracer *tracer = &capture->tracer;
	uint64_t now_ns = monotonic_ns();
	CLEANUP(evidence_free)
	struct evidence evidence = { .by = tracer->request->by,
				     .uncorrected = tracer->request->uncorrected,
				     .is_interval = !last || tracer->interval_ns,
				     .calibration = tracer->calibration,
				     .started_unix_ns =
					     (int64_t)tracer->taken_ns + capture->unix_offset_ns,
				     .duration_ns = now_ns - tracer->taken_ns };

	uint64_t before_ns = off_cpu_ns();

	tracer->taken_ns = now_ns;
	tracer->interval_ns = evidence.duration_ns;
	tracer->ending = last;
	tracer->wants_drain = false;
	vec_each(open, &capture->sources)
		if (open->source->cut)
			open->source->cut(tracer, open->state);
	if (last)
		loader_set_counting(&tracer->loader, false);
	notes_add_all(&evidence.notes, &tracer->notes);
	cgroups_drain(&tracer->cgroups, &evidence);
	vec_each(open, &capture->sources) {
		raise_if_starved(tracer, before_ns);
		if (open->source->drain)
			open->source->drain(tracer, open->state, &evidence);
	}
	vec_each(open, &capture->sources)
		if (open->source->finish)
			open->source->finish(tracer, open->state, &evidence);
	/* Each of the target's programs and each late probe has taken some since the start. */
	if (descriptors_require(SPARE_DESCRIPTORS / 2, &(struct error){ 0 }))
		note_add(&evidence.notes, NOTE_OUT_OF_DESCRIPTORS, NULL, 0);
	evidence.only_calls = text_list_copy(&tracer->request->only_calls);
	machine_copy(&evidence.machine, &capture->machine);
	analyse(&evidence, result);
}

/* It rests for as long as it has worked, so that a flood of names costs half a CPU at most. */
static void drain_early(struct capture *capture)
{
	uint64_t began_ns = monotonic_ns();
	struct result part;

	if (!capture->tracer.wants_drain || began_ns < capture->rested_ns)
		return;
	drain(capture, false, &part);
	result_merge_heaviest(&capture->earlier, &part, MOST_KEPT_NAMES);
	capture->rested_ns = 2 * monotonic_ns() - began_ns;
}

int capture_wait(struct capture *capture, uint64_t until_ns, int wake_fd, struct error *err)
{
	struct tracer *tracer = &capture->tracer;
	int code = 0;

	if (__builtin_add_overflow(capture->start_ns, until_ns, &tracer->deadline_ns))
		tracer->deadline_ns = UINT64_MAX;
	tracer->wake_fd = wake_fd;
	while (!code) {
		uint64_t next_ns = capture->tick_ns;

		vec_each(open, &capture->sources)
			if (due_ns(capture, open) < next_ns)
				next_ns = due_ns(capture, open);

		uint64_t slept_until_ns = next_ns > monotonic_ns() ? next_ns : monotonic_ns();
		int event = tracer_sleep(tracer, next_ns);

		if (event != TRACER_SLEPT)
			return event < 0 ? fail_errno(err, event, "cannot wait for the target")
					 : event;
		/* --light sends few events, and must never get in the target's way. */
		if (monotonic_ns() > slept_until_ns + STARVED_NS && !tracer->request->light)
			priority_raise();
		code = tick(capture, err);
		drain_early(capture);
	}
	return code;
}

void capture_stop(struct capture *capture)
{
	struct tracer *tracer = &capture->tracer;

	/* Function probes take seconds to come off, so the calls' tracepoints go first. */
	if (tracer->loader.control)
		loader_detach_calls(&tracer->loader);
	sampler_close(tracer->sampling.sampler);
	tracer->sampling = (struct sampling){ 0 };
	while (capture->sources.len)
		close_last_source(capture);
	cgroups_close(&tracer->cgroups);
	sums_close(&tracer->sums);
	loader_close(&tracer->loader);
	tracer->sums = (struct sums){ 0 };
	tracer->loader = (struct loader){ 0 };
	tracer->alarm_fd = -1;
	tracer->alarmed = false;
	priority_restore();
}

void capture_result(struct capture *capture, bool last, struct result *result)
{
	drain(capture, last, result);
	if (!capture->earlier.duration_ns)
		return;
	result_merge_heaviest(&capture->earlier, result, MOST_KEPT_NAMES);
	*result = capture->earlier;
	capture->earlier = (struct result){ 0 };
	result_lend_parts(result);
	advise(result);
}

group_list capture_cgroups(struct capture *capture, uint64_t gone_for_ns)
{
	uint64_t now_ns = monotonic_ns();

	return cgroups_present(&capture->tracer.cgroups,
			       now_ns > gone_for_ns ? now_ns - gone_for_ns : 0);
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	capture_stop(capture);
	vec_free(&capture->sources);
	machine_free(&capture->machine);
	result_free(&capture->earlier);
	notes_free(&capture->tracer.notes);
	kernel_symbols_free(capture->tracer.symbols);
	target_close(&capture->tracer.target);
	free(capture);
}
