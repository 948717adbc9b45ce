#include "trace/calibrate.h"

#include <math.h>
#include <string.h>
#include <sys/syscall.h>

#include "analysis/calibration.h"
#include "analysis/stats.h"
#include "base/clock.h"
#include "system/perf/sampler.h"
#include "system/timing/timing.h"

#define BATCH 16
#define TIMING_NS NS_PER_MS
#define SAMPLING_NS (12 * NS_PER_MS)
#define BALLAST_BYTES (4 << 20) /* more than the caches of one core */
#define CACHE_LINE_BYTES 64
#define FIRST_PERIOD_NS (500 * NS_PER_US)
#define MIN_PERIOD_NS (40 * NS_PER_US)

struct calibrator {
	struct loader *loader;
	struct ledger *ledger;
	struct raw_call call;
	int cpu;
	int sampling; /* 0, or why there are no samples */
	double period_ns;
	timings batches_ns;
	struct null_phase *phase;
	size_t samples;		   /* of this round */
	VEC(uint64_t) entry_sites; /* where this phase's samples in the entry code were taken */
	uint64_t crossing_site;	   /* the first instruction with interrupts on again */
	double stopwatch_ns;
};

static double time_calls(struct calibrator *self, const struct raw_call *call, uint64_t duration_ns)
{
	time_batches(call, BATCH, duration_ns, &self->batches_ns);
	sort_values(self->batches_ns.at, self->batches_ns.len);
	return undisturbed(self->batches_ns.at, self->batches_ns.len) / BATCH;
}

static void count_sample(void *context, const struct sample *sample)
{
	struct calibrator *self = context;
	struct place place = ledger_place(self->ledger, sample);

	self->samples++;
	/* The null call makes no indirect call to lose the unwinder, but its tracing does. */
	if (place.part == CPU_SYSCALLS && place.column == COL_UNSPLIT)
		place.part = CPU_TRACER;
	self->phase->tracer += place.part == CPU_TRACER;
	if (place.part != CPU_SYSCALLS)
		return;
	self->phase->kept++;
	if (sample->returning)
		self->phase->crossing++;
	else if (place.column != COL_ENTRY)
		self->phase->inside++;
	else if (sample->depth)
		*vec_push(&self->entry_sites) = sample->frames[0];
}

static double sample_null_call(struct calibrator *self, double call_ns)
{
	uint64_t period_ns = (uint64_t)fmax(self->period_ns, (double)sampler_min_period_ns());
	struct sampler *sampler;

	period_ns += arc4random_uniform((uint32_t)period_ns / 8);
	self->sampling =
		sampler_open(&sampler, loader_sample_program(self->loader), self->cpu, period_ns);
	if (self->sampling)
		return NAN;
	time_batches(&self->call, BATCH, SAMPLING_NS, &self->batches_ns);
	sampler_close(sampler);
	sort_values(self->batches_ns.at, self->batches_ns.len);
	self->samples = 0;
	loader_take_samples(self->loader, count_sample, self);

	double cost_ns = sample_cost_ns(self->batches_ns.at, self->batches_ns.len, self->samples);

	/* Next time, as fast as leaves most of the time, and most batches, undisturbed. */
	self->period_ns = fmax(3 * fmax(cost_ns, BATCH * call_ns), MIN_PERIOD_NS);
	return cost_ns;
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
		phase->call_ns[round] = time_calls(self, &self->call, TIMING_NS);
		phase->success_ns[round] =
			time_calls(self, &(struct raw_call){ .nr = SYS_getuid }, TIMING_NS / 4) -
			phase->call_ns[round];
		phase->sample_ns[round] =
			self->sampling ? NAN : sample_null_call(self, phase->call_ns[round]);
	}
	self->crossing_site = self->crossing_site ?: most_sampled_site(self);
	phase->crossing += samples_at(self, self->crossing_site);
}

static void read_stopwatch(void *context, uint32_t row, struct tally *tally)
{
	struct calibrator *self = context;

	(void)row;
	char name[SYSCALL_NAME_SIZE];

	syscall_name(tally->abi, (int)self->call.nr, name);
	if (!strcmp(tally->syscall, name))
		self->stopwatch_ns = tally->timed_ns / tally->timed;
}

static void evict_caches(volatile char *ballast)
{
	for (size_t i = 0; i < BALLAST_BYTES; i += CACHE_LINE_BYTES)
		ballast[i]++;
}

static void time_the_clock(struct calibrator *self, struct null_timings *null)
{
	AUTO_FREE char *ballast = xcalloc(1, BALLAST_BYTES);

	loader_time_every_call(self->loader, true);
	loader_take_rows(self->loader, read_stopwatch, self);
	for (int round = 0; round < NULL_ROUNDS; round++) {
		null->clocked_ns[round] = time_calls(self, &self->call, TIMING_NS / 2);
		loader_take_rows(self->loader, read_stopwatch, self);
		null->stopwatch_ns[round] = self->stopwatch_ns;

		evict_caches(ballast);
		raw_call_make(&self->call);
		loader_take_rows(self->loader, read_stopwatch, self);
		null->cold_stopwatch_ns[round] = self->stopwatch_ns;
	}
	loader_time_every_call(self->loader, false);
}

static int time_null(struct calibrator *self, struct null_timings *null, struct error *err)
{
	int code = loader_count_self(self->loader, true, err);

	if (code)
		return code;
	run_phase(self, &null->untraced);
	code = loader_attach_calls(self->loader, err);
	if (code)
		return code;
	run_phase(self, &null->traced);
	time_the_clock(self, null);
	return loader_count_self(self->loader, false, err);
}

int calibrate(struct loader *loader, struct ledger *ledger, int *sampling,
	      struct calibration *calibration, struct error *err)
{
	struct null_timings null = { 0 };
	cpu_set_t affinity;
	struct calibrator self = {
		.loader = loader,
		.ledger = ledger,
		.call.nr = null_call_number(),
		.cpu = timing_pin(&affinity),
		.sampling = *sampling,
		.period_ns = FIRST_PERIOD_NS,
	};
	int code = time_null(&self, &null, err);

	timing_unpin(&affinity);
	vec_free(&self.batches_ns);
	vec_free(&self.entry_sites);
	if (code)
		return code;
	derive_calibration(&null, calibration);
	loader_set_costs(loader, calibration->stopwatch_ns, calibration->sample_ns);
	*sampling = self.sampling;
	return 0;
}
