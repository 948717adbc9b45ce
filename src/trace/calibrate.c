#include "trace/calibrate.h"

#include <math.h>
#include <sys/syscall.h>

#include "analysis/calibration.h"
#include "analysis/stats.h"
#include "base/clock.h"
#include "system/host/facts.h"
#include "system/perf/sampler.h"
#include "system/timing/timing.h"

#define BATCH 16
#define TIMING_NS (2 * NS_PER_MS)
#define SAMPLING_NS (24 * NS_PER_MS)
#define FIRST_PERIOD_NS (500 * NS_PER_US)
#define MIN_PERIOD_NS (40 * NS_PER_US)

struct calibrator {
	struct loader *loader;
	struct ledger *ledger;
	struct raw_call call;
	int cpu;
	int sampling; /* 0, or why there are no samples */
	uint64_t period_ns;
	timings batches_ns;
	struct null_samples samples;
	struct null_round *round;
};

static double time_null_call(struct calibrator *self, uint64_t duration_ns)
{
	time_batches(&self->call, BATCH, duration_ns, &self->batches_ns);
	sort_values(self->batches_ns.at, self->batches_ns.len);
	return undisturbed(self->batches_ns.at, self->batches_ns.len) / BATCH;
}

static void read_null_row(void *context, uint32_t row, const struct tally *tally)
{
	struct calibrator *self = context;

	if (tally->nr != self->call.nr)
		return;

	const struct row_samples *samples = ledger_row(self->ledger, row);

	self->samples.entry += (double)samples->in[COL_ENTRY];
	self->samples.inside += (double)row_samples_inside(samples);
	self->round->window_ns = tally->timed_ns / tally->timed;
}

static void read_ledger(struct calibrator *self)
{
	loader_take_rows(self->loader, read_null_row, self);
	self->samples.tracer += (double)ledger_target(self->ledger).in[CPU_TRACER];
	ledger_clear(self->ledger);
}

static void sample_null_call(struct calibrator *self)
{
	struct sampler *sampler;

	self->sampling = sampler_open(&sampler, loader_sample_program(self->loader), self->cpu,
				      self->period_ns);
	if (self->sampling)
		return;
	time_batches(&self->call, BATCH, SAMPLING_NS, &self->batches_ns);
	sampler_close(sampler);
	sort_values(self->batches_ns.at, self->batches_ns.len);
	ledger_update(self->ledger);

	struct target_samples taken = ledger_target(self->ledger);
	double cost_ns = sample_cost_ns(self->batches_ns.at, self->batches_ns.len,
					target_samples_total(&taken));

	/* As fast as leaves most of the time, and most batches, undisturbed. */
	double period_ns = 3 * fmax(cost_ns, BATCH * self->round->traced_ns);

	period_ns = fmax(period_ns, (double)fmax(MIN_PERIOD_NS, sampler_min_period_ns()));
	self->period_ns = (uint64_t)period_ns + arc4random_uniform((uint32_t)(period_ns / 8));
	self->round->sample_ns = cost_ns;
}

static int run_round(struct calibrator *self, struct error *err)
{
	struct null_round *round = self->round;

	loader_detach_calls(self->loader);
	round->untraced_ns = time_null_call(self, TIMING_NS);

	int code = loader_attach_calls(self->loader, err);

	if (code)
		return code;
	round->traced_ns = time_null_call(self, TIMING_NS);
	round->sample_ns = NAN;
	if (!self->sampling)
		sample_null_call(self);
	read_ledger(self);

	loader_time_every_call(self->loader, true);
	round->clocked_ns = time_null_call(self, TIMING_NS / 2);
	loader_time_every_call(self->loader, false);
	read_ledger(self);
	return 0;
}

int calibrate(struct loader *loader, struct ledger *ledger, int *sampling,
	      struct calibration *calibration, struct error *err)
{
	struct null_round rounds[NULL_ROUNDS];
	cpu_set_t affinity;
	struct calibrator self = {
		.loader = loader,
		.ledger = ledger,
		/* A filter runs in full for an unknown number, and may kill us for it. */
		.call.nr = host_filters_us() ? SYS_getuid : UNKNOWN_SYSCALL,
		.cpu = timing_pin(&affinity),
		.sampling = *sampling,
		.period_ns = (uint64_t)fmax(FIRST_PERIOD_NS, (double)sampler_min_period_ns()),
	};
	int code = loader_count_self(loader, true, err);

	for (self.round = rounds; !code && self.round < rounds + NULL_ROUNDS; self.round++)
		code = run_round(&self, err);
	timing_unpin(&affinity);
	vec_free(&self.batches_ns);
	code = code ?: loader_count_self(loader, false, err);
	if (code)
		return code;
	derive_calibration(rounds, &self.samples, calibration);
	loader_set_costs(loader, calibration->window_ns.value, calibration->sample_ns);
	*sampling = self.sampling;
	if (getenv("DEBUG_CAL")) {
		for (int i = 0; i < NULL_ROUNDS; i++)
			fprintf(stderr,
				"untraced %.1f traced %.1f clocked %.1f window %.1f sample %.0f\n",
				rounds[i].untraced_ns, rounds[i].traced_ns, rounds[i].clocked_ns,
				rounds[i].window_ns, rounds[i].sample_ns);
		fprintf(stderr, "tracer %.0f entry %.0f inside %.0f residue %.1f +- %.1f\n",
			self.samples.tracer, self.samples.entry, self.samples.inside,
			calibration->residue_ns.value, calibration->residue_ns.error);
	}
	return 0;
}
