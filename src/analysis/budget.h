/* How much of the target's time on CPUs was tracing's, and what that leaves each sample worth. */
#pragma once

#include "analysis/samples.h"

/* With so many samples, of a row or of the target, even a part that has none is measured. */
#define SAMPLES_TO_STAND_ALONE 100

/* What the target did, over all rows, shown or not. */
struct call_totals {
	double calls;
	double file_calls;  /* of the read and write families */
	double timed_calls; /* those that read the clock */
	double requests;    /* of io_uring */
	double waking_ns;   /* what we added where they woke the target's threads */
};

struct budget {
	double own_ns;		   /* the CPU time that the target would have used untraced */
	double tracer_ns;	   /* what tracing added to that */
	double request_residue_ns; /* of that, what requests cost outside our frames */
	double sample_ns;	   /* the time that one sample stands for, before `scale` */

	/* The factor that takes out of every figure what our disturbing of caches added to it. */
	struct estimate scale;
	/* What skipped probes add to a timed call, or a tracer that came after the calibration. */
	struct estimate foreign_ns;
	bool probes_skipped; /* so often that their stamps do not hold */
	double unstolen;     /* the share of the time that a hypervisor left to the machine */
};

struct budget draw_budget(const struct evidence *evidence, const struct target_samples *target,
			  const struct call_totals *totals);
