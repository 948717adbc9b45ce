#include "model/light/windows.h"

#include <math.h>

void stratum_add(struct stratum_tally *sum, const struct stratum_tally *stratum, double factor)
{
	sum->calls += factor * stratum->calls;
	sum->on_cpu_ns += factor * stratum->on_cpu_ns;
	sum->queued_ns += factor * stratum->queued_ns;
	sum->sleeps += factor * stratum->sleeps;
	sum->switches += factor * stratum->switches;
	for (int writes = 0; writes < 2; writes++)
		sum->file_calls[writes] += factor * stratum->file_calls[writes];
}

void window_sums_add(struct window_sums *sums, const struct window *window)
{
	sums->count++;
	sums->open_ns += window->open_ns;
	sums->edges_ns += window->edges_ns;
	sums->open_squares += window->open_ns * window->open_ns;
	for (int stratum = 0; stratum < STRATA; stratum++) {
		stratum_add(&sums->strata[stratum], &window->strata[stratum], 1);
		stratum_add(&sums->all, &window->strata[stratum], 1);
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

	/* Each stratum counts as far as its calls are this row's. */
	for (int stratum = 0; stratum < STRATA; stratum++) {
		double share = row->strata[stratum] / fmax(1, sums->strata[stratum].calls);

		cpu_ns += share * window->strata[stratum].on_cpu_ns;
		for (int writes = 0; writes < 2; writes++)
			file_calls[writes] += share * window->strata[stratum].file_calls[writes];
	}
	row->squares += calls * calls;
	row->time_products += calls * window->open_ns;
	measure_add(&row->cpu, cpu_ns, calls);
	for (int writes = 0; writes < 2; writes++)
		measure_add(&row->file_calls[writes], file_calls[writes], calls);
}
