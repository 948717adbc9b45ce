/* What all experiments share: the timing of a job, and the first columns of their tables. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "model/request.h"
#include "model/sheet.h"

struct bench {
	const struct bench_request *request;
	int module; /* its descriptor, or negative */
	double ns_per_tick;
	struct sheet *sheet;
};

#define MOST_RUNS 100000
#define NO_MODULE "needs the module, and root"

/* Per call. Where `skipped` holds a reason, the figures are NAN. */
struct cost {
	double median_ns;
	double best_ns;
	const char *skipped; /* a constant */
};

struct job {
	bool (*run)(void *context);	/* returns whether the calls really did their job */
	void (*prepare)(void *context); /* before each run and outside the timing; may be NULL */
	void *context;
	double calls; /* in one run */
};

struct cost skipped(const char *reason);

/* Warms up, then runs it as often as was asked, or for `budget_ns` and at least three times. */
struct cost measure(const struct bench *bench, const struct job *job, uint64_t budget_ns);

/* From the ticks of runs that were timed elsewhere, which it sorts. */
struct cost cost_of_runs(const struct bench *bench, double *ticks, size_t runs, double calls);

/* Adds the fields that all tables have. If `brief`, only JSON has the best time and the ticks. */
void begin_table(const struct bench *bench, const char *title, const char *noun, bool brief);

/* The experiment adds the cells of its own fields to the row. */
struct sheet_row *add_cost(const struct bench *bench, const char *name, struct cost cost);

/* Adds a bar to each row, or the reason why it was skipped. */
void end_table(const struct bench *bench);
