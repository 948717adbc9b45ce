/* What the programs keep for the windows of --light. */
#include "system/loader/internal.h"

#include <string.h>

#include "base/clock.h"

void loader_toggle_window(struct loader *loader)
{
	loader->control->window++;
	next_generation(loader);
}

void loader_take_calls(struct loader *loader, calls_visitor visit, void *context)
{
	for (uint32_t index = 0; (index = next_in_use(loader, index));) {
		const struct record *record = &loader->records[index];
		uint64_t calls = take_unseen(&record->calls, &loader->seen[index].calls_at_window);
		double lanes[LANE_COUNT];

		if (!calls || record->key.group == GROUP_CALIBRATION)
			continue;
		for (int lane = 0; lane < LANE_COUNT; lane++)
			lanes[lane] = (double)take(&loader->row_lanes[record->home].calls[lane]);
		visit(context, record->home, (double)calls, lanes);
	}
}

static void add_lane(struct lane_tally *sum, const struct lane *lane)
{
	sum->calls += (double)lane->calls;
	sum->on_cpu_ns += (double)lane->on_cpu_ns;
	sum->queued_ns += (double)lane->queued_ns;
	sum->sleeps += (double)lane->sleeps;
	for (int writes = 0; writes < 2; writes++) {
		sum->file_calls[writes] += (double)lane->file_calls[writes];
		sum->window_file_calls[writes] += (double)lane->window_file_calls[writes];
	}
}

void loader_read_lanes(const struct loader *loader, struct lane_tally lanes[LANE_COUNT])
{
	AUTO_FREE struct cpu_state *cpus = read_cpus(loader);
	uint64_t now_ns = monotonic_ns();

	memset(lanes, 0, LANE_COUNT * sizeof(*lanes));
	for (struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++) {
		for (int lane = 0; lane < LANE_COUNT; lane++)
			add_lane(&lanes[lane], &cpu->lanes[lane]);
		if (cpu->traced && now_ns > cpu->running_since_ns)
			lanes[cpu->call.lane % LANE_COUNT].on_cpu_ns +=
				(double)(now_ns - cpu->running_since_ns);
	}
}

uint64_t loader_take_busiest_cpu_calls(struct loader *loader)
{
	AUTO_FREE struct cpu_state *cpus = read_cpus(loader);
	uint64_t most = 0;

	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++) {
		uint64_t calls = take_unseen(&cpus[cpu].calls, &loader->seen_cpu_calls[cpu]);

		most = calls > most ? calls : most;
	}
	return most;
}
