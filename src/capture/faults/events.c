#include "capture/faults/events.h"

#include <errno.h>
#include <sys/ioctl.h>

struct cpu_fault_events {
	int all_fd; /* only without the tracepoint */
	int major_fd;
	uint32_t epoch; /* see sampler_cpu_epoch() */
	bool is_on;
};

/*
 * Where there is a choice, the tracepoint is better: an event that is switched off still slows
 * every fault on the machine a little, and one that is closed cannot be opened without privilege.
 */
void fault_events_prepare(struct loader *loader)
{
	LOAD(loader, on_fault);
	if (btf__find_by_name_kind(loader->types.whole, "btf_trace_page_fault_user",
				   BTF_KIND_TYPEDEF) > 0)
		LOAD(loader, on_fault_tracepoint);
}

static int open_event(const struct loader *loader, uint32_t cpu, bool major)
{
	struct perf_event_attr attr = {
		.config = major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = major ? 1 : FAULT_PERIOD,
		.disabled = !major,
		.exclude_kernel = 1,
	};

	return software_event_open(attr, (int)cpu,
				   bpf_program__fd(loader->skeleton->progs.on_fault));
}

static void close_cpu(struct cpu_fault_events *own)
{
	release_fd(&own->all_fd);
	release_fd(&own->major_fd);
}

/* Returns 0 or a negative errno, which is -ENODEV for a CPU that is offline. */
static int open_cpu(struct fault_events *events, const struct loader *loader, uint32_t cpu)
{
	struct cpu_fault_events *own = &events->cpus[cpu];

	*own = (struct cpu_fault_events){ -1, open_event(loader, cpu, true) };
	if (own->major_fd < 0 || events->has_tracepoint)
		return own->major_fd < 0 ? own->major_fd : 0;
	own->all_fd = open_event(loader, cpu, false);
	return own->all_fd < 0 ? own->all_fd : 0;
}

int fault_events_open(struct fault_events *events, const struct loader *loader)
{
	int worst = 0;

	events->has_tracepoint = bpf_program__autoload(loader->skeleton->progs.on_fault_tracepoint);
	events->cpus = xcalloc(loader->cpu_count, sizeof(*events->cpus));
	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++) {
		int code = open_cpu(events, loader, cpu);

		events->cpus[cpu].epoch = !code;
		worst = code && code != -ENODEV ? code : worst;
	}
	return worst;
}

void fault_events_switch(struct fault_events *events, const struct tracer *tracer, bool on)
{
	const struct sampler *sampler = tracer->sampling.sampler;
	const struct loader *loader = &tracer->loader;

	if (on && !events->is_on)
		ATTACH(loader, on_fault_tracepoint, &(struct error){ 0 });
	if (!on)
		DETACH(loader, on_fault_tracepoint);
	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++) {
		struct cpu_fault_events *own = &events->cpus[cpu];
		uint32_t epoch = sampler ? sampler_cpu_epoch(sampler, cpu) : 0;

		if (epoch && epoch != own->epoch) {
			close_cpu(own);
			open_cpu(events, loader, cpu);
			own->epoch = epoch;
		}
		/* Only at the start is a CPU interrupted that has no samples: they may be yet to
		 * come. */
		if (own->all_fd < 0 || own->is_on == on || (on && !epoch && events->has_started))
			continue;
		ioctl(own->all_fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
		own->is_on = on;
	}
	events->is_on = on;
	events->has_started = true;
}

void fault_events_close(struct fault_events *events, const struct loader *loader)
{
	DETACH(loader, on_fault_tracepoint);
	for (uint32_t cpu = 0; events->cpus && cpu < loader->cpu_count; cpu++)
		close_cpu(&events->cpus[cpu]);
	free(events->cpus);
}
