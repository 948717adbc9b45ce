/* The source of page faults: their exact totals, and samples of them. See bpf/faults/counts.h. */
#include "capture/core/source.h"

#include <errno.h>
#include <unistd.h>

#include "capture/faults/files.h"

#define RING_BYTES_PER_CPU (256U << 10)

struct cpu_events {
	int all_fd;
	int major_fd;
};

struct fault_source {
	struct fault_control *control;
	struct cpu_events *events; /* for each CPU */
	struct ring_buffer *ring;
	struct fault_files files;
	double all; /* this and the next run from the start to the last cut */
	double major;
	double taken_all;
	double taken_major;
};

static void faults_prepare(struct tracer *tracer)
{
	struct loader *loader = &tracer->loader;

	LOAD(loader, on_fault);
	loader_size_ring(loader, loader->skeleton->maps.fault_events, RING_BYTES_PER_CPU);
	bpf_map__set_max_entries(loader->skeleton->maps.fault_counters, loader->cpu_count);
}

static int add_event(void *files, void *event, size_t size UNUSED)
{
	fault_files_add(files, event);
	return 0;
}

/* Reading a pinned event fails once its CPU has been offline, and so shows that it has stopped. */
static int open_event(const struct loader *loader, uint32_t cpu, uint64_t config, uint64_t period)
{
	struct perf_event_attr attr = {
		.config = config, .sample_period = period, .pinned = 1, .exclude_kernel = 1
	};

	return software_event_open(attr, (int)cpu,
				   bpf_program__fd(loader->skeleton->progs.on_fault));
}

static void close_events(struct cpu_events *events)
{
	release_fd(&events->all_fd);
	release_fd(&events->major_fd);
}

/* Returns 0 or a negative errno, which is -ENODEV for a CPU that is offline. */
static int open_events(const struct loader *loader, uint32_t cpu, struct cpu_events *events)
{
	close_events(events);
	events->all_fd = open_event(loader, cpu, PERF_COUNT_SW_PAGE_FAULTS, FAULT_PERIOD);
	events->major_fd = open_event(loader, cpu, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1);
	if (events->all_fd < 0 || events->major_fd < 0)
		return events->all_fd < 0 ? events->all_fd : events->major_fd;
	return bpf_map_update_elem(bpf_map__fd(loader->skeleton->maps.fault_counters), &cpu,
				   &events->all_fd, BPF_ANY);
}

static int faults_open(struct tracer *tracer, void *state, struct error *err)
{
	const struct loader *loader = &tracer->loader;
	struct fault_source *self = state;

	if (!tracer->can_sample)
		return SOURCE_DECLINES;
	self->control = &loader->skeleton->bss->fault_control;
	self->events = xcalloc(loader->cpu_count, sizeof(*self->events));
	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++)
		self->events[cpu] = (struct cpu_events){ -1, -1 };
	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++) {
		int code = open_events(loader, cpu, &self->events[cpu]);

		if (code && code != -ENODEV)
			return fail_errno(err, code, "cannot count page faults");
	}
	return loader_open_ring(&self->ring, loader->skeleton->maps.fault_events, add_event,
				&self->files, err);
}

static void faults_ready(struct tracer *tracer UNUSED, void *state)
{
	((struct fault_source *)state)->control->on = true;
}

static int faults_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	struct fault_source *self = state;
	uint32_t lacking = __atomic_exchange_n(&self->control->lacking_cpu, 0, __ATOMIC_RELAXED);

	/* A thread that is running there must take a mark of the new counter. */
	if (lacking && !open_events(&tracer->loader, lacking - 1, &self->events[lacking - 1])) {
		loader_set_counting(&tracer->loader, true);
		self->control->lacking_cpu = 0;
	}
	ring_buffer__consume(self->ring);
	return 0;
}

/* The faults of the target that a CPU is running, which its sum does not hold yet. */
static double running_faults(const struct cpu_state *cpu, const struct cpu_events *events)
{
	uint64_t count = 0;

	if (!cpu->traced || read(events->all_fd, &count, sizeof(count)) <= 0)
		return 0;
	return count > cpu->faults.mark ? (double)(count - cpu->faults.mark) : 0;
}

static void faults_cut(struct tracer *tracer, void *state)
{
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(&tracer->loader);
	struct fault_source *self = state;
	double all = 0;

	self->major = 0;
	for (uint32_t cpu = 0; cpu < tracer->loader.cpu_count; cpu++) {
		self->major += (double)cpus[cpu].faults.major;
		if (!tracer->request->light)
			all += (double)cpus[cpu].faults.all +
			       running_faults(&cpus[cpu], &self->events[cpu]);
	}
	/* A CPU that was switching while we read it can make the total step back a little. */
	self->all = fmax(self->all, all);
}

static void faults_drain(struct tracer *tracer UNUSED, void *state, struct evidence *evidence)
{
	struct fault_source *self = state;

	ring_buffer__consume(self->ring);
	evidence->faults = (struct fault_evidence){ true, self->all - self->taken_all,
						    self->major - self->taken_major };
	fault_files_take(&self->files, &evidence->faults);
	self->taken_all = self->all;
	self->taken_major = self->major;
}

static void faults_close(struct tracer *tracer, void *state)
{
	CLEANUP(evidence_free) struct evidence rest = { 0 };
	struct fault_source *self = state;

	for (uint32_t cpu = 0; self->events && cpu < tracer->loader.cpu_count; cpu++)
		close_events(&self->events[cpu]);
	free(self->events);
	ring_buffer__free(self->ring);
	fault_files_take(&self->files, &rest.faults);
}

const struct source faults_source = {
	.state_size = sizeof(struct fault_source),
	.prepare = faults_prepare,
	.open = faults_open,
	.ready = faults_ready,
	.tick = faults_tick,
	.cut = faults_cut,
	.drain = faults_drain,
	.close = faults_close,
};
