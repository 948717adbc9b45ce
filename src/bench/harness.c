#include "bench/harness.h"

#include <math.h>

#include "analysis/stats.h"
#include "system/timing/timing.h"

#define LEAST_RUNS 3
#define BAR_WIDTH 20

enum {
	NAME_CELL,
	MEDIAN_CELL,
	BEST_CELL,
	TICKS_CELL,
	BEST_TICKS_CELL,
	SKIPPED_CELL
};

struct cost skipped(const char *reason)
{
	return (struct cost){ NAN, NAN, reason };
}

static double counter_ticks(void)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < 64; i++) {
		uint64_t start = timing_ticks();
		uint64_t taken = timing_ticks() - start;

		best = taken < best ? taken : best;
	}
	return (double)best;
}

struct cost cost_of_runs(const struct bench *bench, double *ticks, size_t runs, double calls)
{
	double scale = bench->ns_per_tick / calls;
	double overhead = counter_ticks();
	double middle = median(ticks, runs);

	return (struct cost){ fmax(0, middle - overhead) * scale,
			      fmax(0, ticks[0] - overhead) * scale, NULL };
}

struct cost measure(const struct bench *bench, const struct job *job, uint64_t budget_ns)
{
	AUTO_FREE double *ticks = xcalloc(MOST_RUNS + 1, sizeof(*ticks));
	uint64_t end_ns = monotonic_ns() + budget_ns;
	size_t runs = 0;

	while (bench->request->runs
		       ? runs <= bench->request->runs
		       : runs <= LEAST_RUNS || (runs <= MOST_RUNS && monotonic_ns() < end_ns)) {
		if (job->prepare)
			job->prepare(job->context);

		uint64_t start = timing_ticks();
		bool done = job->run(job->context);

		ticks[runs++] = (double)(timing_ticks() - start);
		if (!done)
			return skipped("the call did not do its job");
	}
	return cost_of_runs(bench, ticks + 1, runs - 1, job->calls); /* the first was the warm-up */
}

void begin_table(const struct bench *bench, const char *title, const char *noun, bool brief)
{
	struct sheet *sheet = bench->sheet;

	sheet->title = xstrdup(title);
	sheet_add_field(sheet, "name", noun, FIELD_TEXT);
	sheet_add_field(sheet, "ns", "ns", FIELD_NS);
	sheet_add_field(sheet, "best_ns", brief ? NULL : "best", FIELD_NS);
	sheet_add_field(sheet, "ticks", brief ? NULL : "ticks", FIELD_NS);
	sheet_add_field(sheet, "best_ticks", NULL, FIELD_NS);
	sheet_add_field(sheet, "skipped", NULL, FIELD_TEXT);
}

struct sheet_row *add_cost(const struct bench *bench, const char *name, struct cost cost)
{
	struct sheet_row *row = sheet_add_row(bench->sheet);

	sheet_add_text(row, name, TONE_PLAIN);
	sheet_add_number(row, cost.median_ns, TONE_PLAIN);
	sheet_add_number(row, cost.best_ns, TONE_PLAIN);
	sheet_add_number(row, cost.median_ns / bench->ns_per_tick, TONE_PLAIN);
	sheet_add_number(row, cost.best_ns / bench->ns_per_tick, TONE_PLAIN);
	sheet_add_text(row, cost.skipped, TONE_PLAIN);
	return row;
}

void end_table(const struct bench *bench)
{
	static const char full[BAR_WIDTH + 1] = "####################";
	struct sheet *sheet = bench->sheet;
	double longest_ns = 0;

	vec_each(row, &sheet->rows)
		longest_ns = fmax(longest_ns, sheet_cell(row, MEDIAN_CELL).number);
	vec_each(row, &sheet->rows) {
		const char *reason = sheet_cell(row, SKIPPED_CELL).text;
		double share = fmax(0, sheet_cell(row, MEDIAN_CELL).number / longest_ns);
		AUTO_FREE char *bar =
			reason ? xasprintf("skipped: %s", reason)
			       : xasprintf("%.*s", (int)ceil(BAR_WIDTH * share), full);

		while (row->cells.len < sheet->fields.len)
			sheet_add_number(row, NAN, TONE_PLAIN);
		sheet_add_text(row, bar, reason ? TONE_FAINT : TONE_PLAIN);
	}
	sheet_add_field(sheet, NULL, "", FIELD_PROSE);
}
