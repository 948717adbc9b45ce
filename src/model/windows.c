#include "model/windows.h"

#include <math.h>

void lane_add(struct lane_tally *sum, const struct lane_tally *lane, double factor)
{
	sum->calls += factor * lane->calls;
	sum->on_cpu_ns += factor * lane->on_cpu_ns;
	sum->queued_ns += factor * lane->queued_ns;
	sum->sleeps += factor * lane->sleeps;
	sum->switches += factor * lane->switches;
	for (int writes = 0; writes < 2; writes++)
		sum->file_calls[writes] += factor * lane->file_calls[writes];
}

void window_sums_add(struct window_sums *sums, const struct window *window)
{
	sums->count++;
	sums->open_ns += window->open_ns;
	sums->edges_ns += window->edges_ns;
	sums->open_squares += window->open_ns * window->open_ns;
	for (int lane = 0; lane < LANE_COUNT; lane++) {
		lane_add(&sums->lanes[lane], &window->lanes[lane], 1);
		lane_add(&sums->all, &window->lanes[lane], 1);
	}
}

void measure_add(struct measure *measure, double amount, double other)
{
	measure->sum += amount;
	measure->squares += amount * amount;
	measure->products += amount * other;
}

void window_calls_add(struct window_calls *row, const struct window_sums *sums,
		      const struct window *window, double calls)
{
	double cpu_ns = 0, file_calls[2] = { 0 };

	/* Each lane counts as far as its calls are this row's. */
	for (int lane = 0; lane < LANE_COUNT; lane++) {
		double share = row->lanes[lane] / fmax(1, sums->lanes[lane].calls);

		cpu_ns += share * window->lanes[lane].on_cpu_ns;
		for (int writes = 0; writes < 2; writes++)
			file_calls[writes] += share * window->lanes[lane].file_calls[writes];
	}
	row->squares += calls * calls;
	row->time_products += calls * window->open_ns;
	measure_add(&row->cpu, cpu_ns, calls);
	for (int writes = 0; writes < 2; writes++)
		measure_add(&row->file_calls[writes], file_calls[writes], calls);
}
