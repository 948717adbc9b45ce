#include "capture/core/calibrate.h"

#include <math.h>
#include <sys/syscall.h>

#include "analysis/stats.h"
#include "base/clock.h"
#include "capture/core/gauge.h"
#include "capture/core/stack_set.h"

#define CLOCKED_PARTS 3
#define ATTEMPTS 3
#define BATCH whole_cycles(16)
#define SAMPLED_BATCH 8
#define TIMING_NS (500 * NS_PER_US)
#define BALLAST_BYTES (4 << 20) /* more than the caches of one core */
#define CACHE_LINE_BYTES 64

/* A round lasts for so many samples, within these bounds. */
#define ROUND_SAMPLES 150
#define LEAST_ROUND_NS (5 * NS_PER_MS)
#define MOST_ROUND_NS (12 * NS_PER_MS)

/* A few samples at a rate that any machine can bear show how fast the rounds may take theirs. */
#define PILOT_PERIOD_NS (500 * NS_PER_US)
#define PILOT_NS (3 * NS_PER_MS)

struct calibrator {
	struct tracer *tracer;
	struct ring_buffer *ring;
	struct stack_set stacks; /* it only names frames, and stays empty */
	struct raw_call call;
	int cpu;
	double period_ns;
	timings batches_ns;
	struct null_phase *phase;
	timings runs_ns;	   /* of our program, for each sample of this round */
	struct gauge gauge;	   /* of this round */
	VEC(uint64_t) entry_sites; /* where this phase's samples in the entry code were taken */
	uint64_t crossing_site;	   /* the first instruction with interrupts on again */
};

static int count_sample(void *context, void *data, size_t size UNUSED)
{
	const struct sample_event *sample = data;
	struct calibrator *self = context;
	struct place place = stack_set_place(&self->stacks, sample);

	*vec_push(&self->runs_ns) = (double)sample->previous_run_ns;
	gauge_add(&self->gauge, sample);
	/*
	 * The unwinder loses its way in indirect calls, which only the tracing of this call makes.
	 */
	if (place.part == CPU_SYSCALLS && place.column == COL_UNSPLIT)
		place.part = CPU_TRACER;
	self->phase->tracer += place.part == CPU_TRACER;
	if (place.part != CPU_SYSCALLS)
		return 0;
	self->phase->kept++;
	if (sample->flags & STACK_RETURNING)
		self->phase->crossing++;
	else if (place.column != COL_ENTRY)
		self->phase->inside++;
	else if (sample->depth)
		*vec_push(&self->entry_sites) = sample->frames[0];
	return 0;
}

static double sample_null_call(struct calibrator *self, double call_ns, double duration_ns)
{
	uint64_t period_ns = (uint64_t)fmax(self->period_ns, (double)sampler_min_period_ns());
	struct sampler *sampler;

	period_ns += arc4random_uniform((uint32_t)period_ns / 16);
	self->tracer->can_sample = !sampler_open(
		&sampler, bpf_program__fd(self->tracer->loader.skeleton->progs.on_sample),
		self->cpu, period_ns);
	if (!self->tracer->can_sample)
		return NAN;
	time_batches(&self->call, SAMPLED_BATCH, (uint64_t)duration_ns, &self->batches_ns);
	sampler_close(sampler);
	sort_values(self->batches_ns.at, self->batches_ns.len);
	self->runs_ns.len = 0;
	ring_buffer__consume(self->ring);

	double cost_ns =
		sample_cost_ns(self->batches_ns.at, self->batches_ns.len, self->runs_ns.len);

	/* The next round samples as fast as it can while most batches stay undisturbed. */
	if (cost_ns > 0)
		self->period_ns = cost_ns + fmax(cost_ns / 2, 2.5 * SAMPLED_BATCH * call_ns);
	else
		self->period_ns = PILOT_PERIOD_NS;
	return cost_ns;
}

static double round_ns(const struct calibrator *self)
{
	return fmin(fmax(ROUND_SAMPLES * self->period_ns, LEAST_ROUND_NS), MOST_ROUND_NS);
}

static double samples_at(const struct calibrator *self, uint64_t site)
{
	double count = 0;

	vec_each(taken, &self->entry_sites)
		count += *taken == site;
	return count;
}

static uint64_t most_sampled_site(const struct calibrator *self)
{
	uint64_t best = 0;
	double most = 0;

	vec_each(site, &self->entry_sites) {
		double count = *site == best ? most : samples_at(self, *site);

		if (count > most) {
			most = count;
			best = *site;
		}
	}
	return best;
}

static void run_phase(struct calibrator *self, struct null_phase *phase)
{
	self->phase = phase;
	self->entry_sites.len = 0;
	for (int round = 0; round < NULL_ROUNDS; round++) {
		phase->call_ns[round] = undisturbed_call_ns(&self->call, BATCH, TIMING_NS);
		phase->success_ns[round] =
			undisturbed_call_ns(&(struct raw_call){ .nr = SYS_getuid }, BATCH,
					    TIMING_NS / 2) -
			phase->call_ns[round];
		phase->sample_ns[round] =
			self->tracer->can_sample
				? sample_null_call(self, phase->call_ns[round], round_ns(self))
				: NAN;
		phase->sample_run_ns[round] =
			self->runs_ns.len ? median(self->runs_ns.at, self->runs_ns.len) : NAN;
		phase->gauge_ns[round] = gauge_take_ns(&self->gauge);
	}
	self->crossing_site = self->crossing_site ?: most_sampled_site(self);
	phase->crossing += samples_at(self, self->crossing_site);
}

static double take_stopwatch_ns(struct calibrator *self)
{
	struct tally tally = sums_take_own(&self->tracer->sums, self->call.nr);

	return tally.timed_ns / tally.timed;
}

static void evict_caches(volatile char *ballast)
{
	for (size_t i = 0; i < BALLAST_BYTES; i += CACHE_LINE_BYTES)
		ballast[i]++;
}

/* The stopwatch gives only a mean, which one interrupt spoils, so a round is made of parts. */
static void time_clocked_round(struct calibrator *self, struct null_timings *null, int round)
{
	double clocked_ns[CLOCKED_PARTS], stopwatch_ns[CLOCKED_PARTS];

	for (int part = 0; part < CLOCKED_PARTS; part++) {
		clocked_ns[part] =
			undisturbed_call_ns(&self->call, BATCH, TIMING_NS / CLOCKED_PARTS);
		stopwatch_ns[part] = take_stopwatch_ns(self);
	}
	null->clocked_ns[round] = median(clocked_ns, CLOCKED_PARTS);
	null->stopwatch_ns[round] = median(stopwatch_ns, CLOCKED_PARTS);
}

static void time_the_clock(struct calibrator *self, struct null_timings *null)
{
	AUTO_FREE char *ballast = xcalloc(1, BALLAST_BYTES);

	sums_time_every_call(&self->tracer->sums, true);
	take_stopwatch_ns(self);
	for (int round = 0; round < NULL_ROUNDS; round++) {
		time_clocked_round(self, null, round);

		evict_caches(ballast);
		raw_call_make(&self->call);
		null->cold_stopwatch_ns[round] = take_stopwatch_ns(self);
	}
	sums_time_every_call(&self->tracer->sums, false);
}

static int time_null(struct calibrator *self, struct null_timings *null, struct error *err)
{
	struct loader *loader = &self->tracer->loader;
	struct null_phase pilot = { 0 };

	null->untraced = null->traced = (struct null_phase){ 0 };
	loader_detach_calls(loader);
	self->phase = &pilot;
	self->period_ns = PILOT_PERIOD_NS;
	if (self->tracer->can_sample)
		sample_null_call(self, undisturbed_call_ns(&self->call, BATCH, 0), PILOT_NS);
	run_phase(self, &null->untraced);

	int code = loader_attach_calls(loader, err);

	if (code)
		return code;
	run_phase(self, &null->traced);
	time_the_clock(self, null);
	derive_calibration(null, &self->tracer->calibration);
	return 0;
}

static int time_all(struct calibrator *self, struct error *err)
{
	struct tracer *tracer = self->tracer;
	struct loader *loader = &tracer->loader;
	struct null_timings null;

	time_switches(loader, &null.untraced_switches);

	int code = ATTACH(loader, on_switch, err) ?: loader_count_self(loader, true, err);

	code = code
		       ?: loader_open_ring(&self->ring, loader->skeleton->maps.samples,
					   count_sample, self, err);
	if (code)
		return code;
	time_switches(loader, &null.traced_switches);
	for (int attempt = 0; attempt < ATTEMPTS && !code; attempt++)
		if (!attempt || tracer->calibration.implausible)
			code = time_null(self, &null, err);
	code = code ?: loader_count_self(loader, false, err);
	loader_set_costs(loader, &tracer->calibration);
	code = code ?: time_probe_stage(&tracer->sums, &tracer->bare_reads, err);
	tracer->calibration.usual = derive_usual_layers(&tracer->bare_reads);
	return code;
}

int calibrate(struct tracer *tracer, struct error *err)
{
	cpu_set_t affinity;
	struct calibrator self = {
		.tracer = tracer,
		.stacks.symbols = tracer->symbols,
		.call.nr = null_call_number(),
		.cpu = timing_pin(&affinity),
	};

	tracer->can_sample = tracer->symbols;

	int code = time_all(&self, err);

	timing_unpin(&affinity);
	ring_buffer__free(self.ring);
	stack_set_free(&self.stacks);
	vec_free(&self.batches_ns);
	vec_free(&self.runs_ns);
	vec_free(&self.entry_sites);
	return code;
}
