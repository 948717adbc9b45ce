/* The readings of read_gauge() in bpf/core/samples.h, which tell how fast the CPUs are running. */
#pragma once

#include <math.h>

#include "bpf/shared.h"

#define LEAST_GAUGE_READINGS 8

/* No change of speed explains a reading this far above the least: the CPU was taken away. */
#define STALLED_GAUGE_FACTOR 4

struct gauge {
	double least_ns;
	double sum_ns;
	double readings;
};

static inline void gauge_add(struct gauge *gauge, const struct sample_event *event)
{
	double ns = event->gauge_ns;

	if (!ns || (gauge->readings && ns > STALLED_GAUGE_FACTOR * gauge->least_ns))
		return;
	if (STALLED_GAUGE_FACTOR * ns < gauge->least_ns && gauge->readings == 1)
		*gauge = (struct gauge){ 0 };
	gauge->least_ns = fmin(gauge->least_ns ?: ns, ns);
	gauge->sum_ns += ns;
	gauge->readings++;
}

/* Returns the mean and begins anew. NAN with too few readings. */
static inline double gauge_take_ns(struct gauge *gauge)
{
	double ns = gauge->readings < LEAST_GAUGE_READINGS ? NAN : gauge->sum_ns / gauge->readings;

	*gauge = (struct gauge){ 0 };
	return ns;
}
