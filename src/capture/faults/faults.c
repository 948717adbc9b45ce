/*
 * The source of page faults: their exact totals, and samples of them.
 *
 * Sampling them slows every fault on the machine by up to a tenth. So it goes on all the time
 * only while the machine makes few. Otherwise each slot of time has one short window, at a random
 * place.
 */
#include <string.h>

#include "base/clock.h"
#include "capture/faults/events.h"
#include "capture/faults/slot.h"
#include "system/host/facts.h"

#define RING_BYTES_PER_CPU (256U << 10)

#define AFFORDABLE_FAULTS_PER_S 10000.
#define FREE_FAULTS 20000. /* of a machine that has rested */
#define DUTY 0.03
#define LEAST_SLOT_NS (50 * NS_PER_MS)
#define SLOTS_IN_AGE 8 /* a slot grows with the trace, up to two ticks */

/* Attaching and detaching patch the kernel's code, which interrupts every CPU. */
#define PATCHING_SHARE 0.002

struct fault_source {
	struct fault_events events;
	struct ring_buffer *ring;
	struct fault_slot slot;
	struct fault_files files;

	uint64_t start_ns;
	uint64_t slot_start_ns;
	uint64_t slot_ns;
	uint64_t window_ns; /* when this slot's window opens; 0 if it has none to come */
	double patching_ns; /* what the last window took of our CPU time */
	double credit;	    /* the faults that may yet be slowed */
	long machine_faults;
	bool has_gaps; /* in this interval */

	struct faults_cpu sums; /* over all CPUs, up to the last cut */
	struct faults_cpu taken;
};

static void faults_prepare(struct tracer *tracer)
{
	struct loader *loader = &tracer->loader;

	fault_events_prepare(loader);
	loader_size_ring(loader, loader->skeleton->maps.fault_events, RING_BYTES_PER_CPU);
	if (!tracer->request->light)
		loader->skeleton->rodata->fault_rules =
			(struct fault_rules){ true, loader_cast_type(loader, "task_struct") };
}

static int add_to_slot(void *state, void *event, size_t size)
{
	memcpy(vec_push(&((struct fault_source *)state)->slot.events), event, size);
	return 0;
}

static void take_samples(struct fault_source *self)
{
	ring_buffer__consume(self->ring);
	fault_slot_empty(&self->slot, &self->files);
}

static int faults_open(struct tracer *tracer, void *state, struct error *err)
{
	struct fault_source *self = state;

	if (!tracer->can_sample)
		return SOURCE_DECLINES;

	int code = fault_events_open(&self->events, &tracer->loader);

	/* Later, attaching might have to wait out another source's detaching. */
	if (!code)
		fault_events_switch(&self->events, tracer, true);
	return code ? fail_errno(err, code, "cannot count page faults")
		    : loader_open_ring(&self->ring, tracer->loader.skeleton->maps.fault_events,
				       add_to_slot, self, err);
}

static void faults_cut(struct tracer *tracer, void *state)
{
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(&tracer->loader);
	struct faults_cpu *sums = &((struct fault_source *)state)->sums;

	*sums = (struct faults_cpu){ 0 };
	for (uint32_t cpu = 0; cpu < tracer->loader.cpu_count; cpu++) {
		sums->minor += cpus[cpu].faults.minor;
		sums->major += cpus[cpu].faults.major;
		sums->ours_ns += cpus[cpu].faults.ours_ns;
	}
}

/* What has been counted so far is the calibration's. */
static void faults_ready(struct tracer *tracer, void *state)
{
	struct fault_source *self = state;

	faults_cut(tracer, self);
	self->taken = self->sums;
	self->start_ns = self->slot_start_ns = monotonic_ns();
	self->machine_faults = host_page_faults();
	self->credit = FREE_FAULTS;
}

static void begin_slot(struct tracer *tracer, struct fault_source *self)
{
	uint64_t now_ns = monotonic_ns();
	long faults = host_page_faults();
	double earned = AFFORDABLE_FAULTS_PER_S * (double)(now_ns - self->slot_start_ns) / NS_PER_S;
	double by_age_ns =
		fmin((double)(now_ns - self->start_ns) / SLOTS_IN_AGE, 2 * (double)tracer->tick_ns);

	self->credit = fmin(FREE_FAULTS, fmax(0, self->credit) + earned -
						 (double)(faults - self->machine_faults));
	self->machine_faults = faults;
	self->slot_start_ns = now_ns;
	self->slot_ns = (uint64_t)fmax(fmax(LEAST_SLOT_NS, by_age_ns),
				       fmin(self->patching_ns / PATCHING_SHARE, by_age_ns * 4));
	if (self->credit < 0)
		self->window_ns =
			now_ns + arc4random_uniform((uint32_t)((1 - DUTY) * (double)self->slot_ns));
	self->has_gaps |= self->credit < 0;
	fault_events_switch(&self->events, tracer, !self->window_ns);
	take_samples(self);
	self->slot = (struct fault_slot){ .has_gaps = self->window_ns };
}

/* No other source works meanwhile. If the trace ends first, the rest counts as empty. */
static void hold_window(struct tracer *tracer, struct fault_source *self)
{
	uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	double length_ns = DUTY * (double)self->slot_ns;

	fault_events_switch(&self->events, tracer, true);

	uint64_t opened_ns = monotonic_ns();

	tracer_sleep(tracer, opened_ns + (uint64_t)length_ns);
	length_ns = fmax(length_ns, (double)(monotonic_ns() - opened_ns));
	fault_events_switch(&self->events, tracer, false);
	self->patching_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
	self->window_ns = 0;
	self->slot.window_scale = (double)self->slot_ns / length_ns;
}

static int faults_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	struct fault_source *self = state;

	if (!self->window_ns)
		begin_slot(tracer, self);
	ring_buffer__consume(self->ring);
	if (self->window_ns && self->window_ns <= monotonic_ns())
		hold_window(tracer, self);
	return 0;
}

static uint64_t faults_due_ns(const void *state)
{
	const struct fault_source *self = state;

	return self->window_ns ?: self->slot_start_ns + self->slot_ns;
}

static void faults_drain(struct tracer *tracer UNUSED, void *state, struct evidence *evidence)
{
	struct fault_source *self = state;

	take_samples(self);
	evidence->faults =
		(struct fault_evidence){ true, (double)(self->sums.minor - self->taken.minor),
					 (double)(self->sums.major - self->taken.major),
					 (double)(self->sums.ours_ns - self->taken.ours_ns) };
	evidence->faults.has_gaps = self->has_gaps;
	self->has_gaps = !self->events.is_on;
	fault_files_take(&self->files, &evidence->faults);
	self->taken = self->sums;
}

static void faults_close(struct tracer *tracer, void *state)
{
	CLEANUP(evidence_free) struct evidence rest = { 0 };
	struct fault_source *self = state;

	fault_events_close(&self->events, &tracer->loader);
	ring_buffer__free(self->ring);
	vec_free(&self->slot.events);
	fault_files_take(&self->files, &rest.faults);
}

const struct source faults_source = {
	.state_size = sizeof(struct fault_source),
	.prepare = faults_prepare,
	.open = faults_open,
	.ready = faults_ready,
	.start = faults_tick,
	.due_ns = faults_due_ns,
	.tick = faults_tick,
	.cut = faults_cut,
	.drain = faults_drain,
	.close = faults_close,
};
