#include "analysis/diff.h"

#include <math.h>
#include <string.h>

/* Beyond this factor, a change in `entry` is more than a machine's mood. */
#define MAX_DRIFT 3.0

/* A figure, and half the width of its 95% interval. */
struct figure {
	double value;
	double margin;
};

struct pair {
	const struct row *before; /* either may be NULL */
	const struct row *after;
	double weight_ns;
};

typedef VEC(struct pair) pairs;

struct comparison {
	const struct result *before;
	const struct result *after;
	double drift; /* how much slower the machine ran the second time; 1 if that is not known */
	struct sheet *sheet;
};

static double cpu_ns_of(const struct row *row)
{
	return row ? or_zero(cpu_time_ns(row->sum_ns)) : 0;
}

static int compare_weights(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;

	return COMPARE(b->weight_ns, a->weight_ns)
		       ?: row_compare_keys(a->before ?: a->after, b->before ?: b->after);
}

/* Both results' rows are in the order of their keys. */
static void pair_rows(const struct result *before, const struct result *after, pairs *paired)
{
	for (size_t i = 0, j = 0; i < before->rows.len || j < after->rows.len;) {
		int order = i == before->rows.len ? 1 : -1;
		struct pair *pair = vec_push(paired);

		if (i < before->rows.len && j < after->rows.len)
			order = row_compare_keys(&before->rows.at[i], &after->rows.at[j]);
		pair->before = order <= 0 ? &before->rows.at[i++] : NULL;
		pair->after = order >= 0 ? &after->rows.at[j++] : NULL;
		pair->weight_ns = fmax(cpu_ns_of(pair->before), cpu_ns_of(pair->after));
	}
	vec_sort(paired, compare_weights);
}

static bool warn_if_differs(struct sheet *sheet, const char *what, const char *before,
			    const char *after)
{
	if (!strcmp(before ?: "", after ?: ""))
		return false;
	sheet_note(sheet, "The %s differs: %s, then %s.", what, before ?: "none", after ?: "none");
	return true;
}

static const char *mitigation_of(const struct machine *machine, const char *name)
{
	vec_each(mitigation, &machine->mitigations)
		if (!strcmp(mitigation->name, name))
			return mitigation->status;
	return NULL;
}

static bool warn_of_mitigations(struct sheet *sheet, const struct machine *named,
				const struct machine *before, const struct machine *after)
{
	bool differs = false;

	vec_each(mitigation, &named->mitigations) {
		AUTO_FREE char *what = xasprintf("mitigation of %s", mitigation->name);

		differs |= warn_if_differs(sheet, what, mitigation_of(before, mitigation->name),
					   mitigation_of(after, mitigation->name));
	}
	return differs;
}

static bool warn_of_machines(struct sheet *sheet, const struct machine *before,
			     const struct machine *after)
{
	bool differs = warn_if_differs(sheet, "CPU", before->cpu, after->cpu);

	differs |= warn_if_differs(sheet, "kernel", before->kernel, after->kernel);
	differs |= warn_if_differs(sheet, "clock source", before->clocksource, after->clocksource);
	differs |= warn_of_mitigations(sheet, before, before, after);
	return warn_of_mitigations(sheet, after, before, after) || differs;
}

static double mean_entry_ns(const struct result *result)
{
	double sum_ns = 0, calls = 0;

	vec_each(row, &result->rows) {
		sum_ns += or_zero(row->sum_ns[COL_ENTRY]);
		calls += (double)row->calls;
	}
	return sum_ns / calls;
}

/* On one machine and without a filter, `entry` is the same work in any program: a gauge. */
static double drift_between(const struct result *before, const struct result *after)
{
	double drift = mean_entry_ns(after) / mean_entry_ns(before);

	return !before->seccomp && !after->seccomp && drift > 1 / MAX_DRIFT && drift < MAX_DRIFT
		       ? drift
		       : 1;
}

/* A change must stand out both as measured and at equal speed. */
static bool is_beyond_error(struct figure before, struct figure after, double drift)
{
	double margin = hypot(or_zero(before.margin), or_zero(after.margin));
	double change = after.value - before.value;
	double steady_change = after.value / drift - before.value;

	return change * steady_change > 0 && fmin(fabs(change), fabs(steady_change)) > margin;
}

static void add_amount(struct sheet_row *line, const struct result *result, double value,
		       bool is_time)
{
	if (result->estimated && !is_time)
		sheet_add_estimated_count(line, value);
	else
		sheet_add_amount(line, value, is_time);
}

static void add_line(const struct comparison *self, const char *call, const char *what,
		     struct figure before, struct figure after, bool is_time)
{
	bool beyond = is_beyond_error(before, after, is_time ? self->drift : 1);
	const char *verdict = after.value > before.value ? "up" : "down";
	enum tone tone = !beyond		      ? TONE_FAINT
			 : after.value > before.value ? TONE_ALARM
						      : TONE_PLAIN;
	struct sheet_row *line;

	if (!(before.value > 0) && !(after.value > 0))
		return;
	line = sheet_add_row(self->sheet);
	sheet_add_text(line, call, TONE_PLAIN);
	sheet_add_text(line, what, TONE_PLAIN);
	add_amount(line, self->before, before.value, is_time);
	add_amount(line, self->after, after.value, is_time);
	sheet_add_number(line, before.value > 0 ? 100 * (after.value / before.value - 1) : NAN,
			 tone);
	sheet_add_text(line, beyond ? verdict : NULL, tone);
}

static struct figure calls_of(const struct row *row)
{
	return (struct figure){ row ? (double)row->calls : 0, row ? row->calls_ci95 : 0 };
}

static struct figure cpu_of(const struct row *row)
{
	return (struct figure){ cpu_ns_of(row),
				row ? or_zero(row->ci95_ns[COL_TOTAL]) * (double)row->calls : 0 };
}

static struct figure mean_of(const struct row *row, enum column column)
{
	if (!row)
		return (struct figure){ NAN, NAN };
	/* A wait is exact, and yet no two runs wait alike: a quarter is within chance. */
	if (column == COL_WAIT)
		return (struct figure){ row->mean_ns[column],
					fmax(row->mean_ns[column], cpu_time_ns(row->mean_ns)) / 4 };
	return (struct figure){ row->mean_ns[column], row->ci95_ns[column] };
}

static void compare_rows(const struct comparison *self, const struct pair *pair)
{
	AUTO_FREE char *label = row_label(pair->before ?: pair->after, false);

	add_line(self, label, "calls", calls_of(pair->before), calls_of(pair->after), false);
	add_line(self, label, "cpu time", cpu_of(pair->before), cpu_of(pair->after), true);
	if (!pair->before || !pair->after)
		return;

	bool split_alike =
		!isnan(pair->before->mean_ns[COL_OP]) == !isnan(pair->after->mean_ns[COL_OP]);

	for (enum column column = COL_ENTRY; column < COL_TOTAL; column++) {
		struct figure after = mean_of(pair->after, column);

		/* Where only one run had the samples to split a call, the program did not change
		 * this. */
		if (column == COL_UNSPLIT && !split_alike)
			after.margin = INFINITY;
		add_line(self, label, column_names[column], mean_of(pair->before, column), after,
			 true);
	}
}

/* The rows share one calibration, so their margins add up in full. */
static struct figure sum_over(const struct result *result, struct figure (*of)(const struct row *))
{
	struct figure sum = { 0, 0 };

	vec_each(row, &result->rows) {
		sum.value += of(row).value;
		sum.margin += of(row).margin;
	}
	return sum;
}

static struct figure cost_per(const struct result *result, enum diff_unit per)
{
	struct figure cpu = sum_over(result, cpu_of);
	double units = 1;

	if (per == PER_CALL)
		units = fmax(1, sum_over(result, calls_of).value);
	else if (per == PER_SECOND)
		units = (double)result->duration_ns / 1e9;
	return (struct figure){ cpu.value / units, cpu.margin / units };
}

static bool judge(const struct comparison *self, const struct diff_request *request)
{
	struct figure before = cost_per(self->before, request->per);
	struct figure after = cost_per(self->after, request->per);
	const char *unit = diff_unit_names[request->per];
	/* A busy target fills each second at any speed, so no drift is taken out of that. */
	double drift = request->per == PER_SECOND ? 1 : self->drift;
	double steady = after.value / drift;
	double percent = before.value > 0 ? 100 * (steady / before.value - 1)
			 : steady > 0	  ? INFINITY
					  : 0;
	bool beyond = fabs(steady - before.value) > hypot(before.margin, after.margin);
	bool fails = request->gated && beyond && percent > request->fail_above;

	sheet_add_fact(self->sheet, "per", unit);
	sheet_add_fact(self->sheet, "gate", !request->gated ? NULL : fails ? "failed" : "passed");
	sheet_add_figure(self->sheet, "change_percent", percent);
	sheet_add_figure(self->sheet, "drift", drift);
	if (fabs(drift - 1) >= 0.005)
		sheet_summarise(self->sheet,
				"Judging by entry, the machine ran %.0f%% %s the second time.",
				100 * fabs(drift - 1), drift > 1 ? "slower" : "faster");
	sheet_summarise(
		self->sheet,
		"%sCPU time in calls per %s changed by %+.1f%%, which is %s the error of the runs.",
		drift == 1 ? "" : "At equal speed, ", unit, percent, beyond ? "beyond" : "within");
	if (request->gated)
		sheet_summarise(self->sheet, "The gate of %+g%% %s.", request->fail_above,
				fails ? "FAILED" : "passed");
	return fails;
}

static const char *which_are_estimated(const struct result *before, const struct result *after)
{
	if (before->estimated)
		return after->estimated ? "both" : "old";
	return after->estimated ? "new" : NULL;
}

bool diff_results(const struct result *before, const struct result *after,
		  const struct diff_request *request, struct sheet *sheet)
{
	struct comparison self = { before, after, 1, sheet };
	pairs paired = { 0 };

	*sheet = (struct sheet){ .kind = "diff" };
	sheet->title =
		xstrdup("Columns are means per call; up and down mark a change beyond the error");
	machine_copy(&sheet->machine, &after->machine);
	sheet_add_field(sheet, "call", "call", FIELD_GROUP);
	sheet_add_field(sheet, "figure", "figure", FIELD_TEXT);
	sheet_add_field(sheet, "old", "old", FIELD_AMOUNT);
	sheet_add_field(sheet, "new", "new", FIELD_AMOUNT);
	sheet_add_field(sheet, "change_percent", "change", FIELD_CHANGE_PERCENT);
	sheet_add_field(sheet, "verdict", "verdict", FIELD_TEXT);
	if (!warn_of_machines(sheet, &before->machine, &after->machine))
		self.drift = drift_between(before, after);
	warn_if_differs(sheet, "--by", grouping_names[before->by], grouping_names[after->by]);
	sheet_add_fact(sheet, "estimated", which_are_estimated(before, after));

	add_line(&self, "(all)", "calls", sum_over(before, calls_of), sum_over(after, calls_of),
		 false);
	add_line(&self, "(all)", "cpu time", sum_over(before, cpu_of), sum_over(after, cpu_of),
		 true);
	pair_rows(before, after, &paired);
	vec_each(pair, &paired)
		compare_rows(&self, pair);
	vec_free(&paired);
	return judge(&self, request);
}
