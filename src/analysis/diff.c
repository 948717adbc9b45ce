#include "analysis/diff.h"

#include <math.h>
#include <string.h>

#include "analysis/changes.h"
#include "analysis/merge_threads.h"

/* Per unit, a program's start-up moves every count a little. Below this, a table shows 0%. */
#define LEAST_PERCENT_PER_UNIT 0.5

/* A program's faults depend on where its memory happens to lie, and on what the cache holds. */
#define CHANCE_IN_FAULTS 0.1

#define THREADS_LABEL "(threads)"

#define LEAST_SHARE 0.02 /* of its column, for a part or a reason to get a line */

/* The rows of one key. */
struct match {
	const struct row **rows; /* one for each result; NULL where it has none */
	const struct row *any;
	double weight_ns;
};

typedef VEC(struct match) matches;

struct comparison {
	const struct sides *sides;
	struct divisor *units; /* for each result, what its figures are divided by */
	row_list *rows; /* for each, its calls and requests, sorted by their keys; it owns none */
	enum diff_unit per;
	bool estimated[SIDE_COUNT];
	struct sheet *sheet;
	compared_list lines; /* one beside each row of the sheet, whose texts they use */
};

static double cpu_ns_of(const struct row *row)
{
	return row ? or_zero(cpu_time_ns(row->sum_ns)) : 0;
}

static int compare_weights(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return COMPARE(b->weight_ns, a->weight_ns) ?: row_compare_keys(a->any, b->any);
}

static const struct row *row_at(const row_list *rows, size_t index)
{
	return index < rows->len ? &rows->at[index] : NULL;
}

/* The first by its key, of the rows that `next` points to. NULL once all are used up. */
static const struct row *least_row(const struct comparison *self, const size_t *next)
{
	const struct row *least = NULL;

	for (size_t i = 0; i < self->sides->count; i++) {
		const struct row *row = row_at(&self->rows[i], next[i]);

		if (row && (!least || row_compare_keys(row, least) < 0))
			least = row;
	}
	return least;
}

static void match_rows(const struct comparison *self, matches *matched)
{
	const struct sides *sides = self->sides;
	AUTO_FREE size_t *next = xcalloc(sides->count, sizeof(*next));

	for (const struct row *least; (least = least_row(self, next));) {
		struct match *match = vec_push(matched);

		*match = (struct match){ xcalloc(sides->count, sizeof(void *)), least };
		for (size_t i = 0; i < sides->count; i++) {
			const struct row *row = row_at(&self->rows[i], next[i]);

			if (!row || row_compare_keys(row, least))
				continue;
			match->rows[i] = row;
			match->weight_ns =
				fmax(match->weight_ns, cpu_ns_of(row) / self->units[i].value);
			next[i]++;
		}
	}
	vec_sort(matched, compare_weights);
}

static void warn_if_differs(struct sheet *sheet, const char *what, const char *before,
			    const char *after)
{
	if (strcmp(before ?: "", after ?: ""))
		sheet_note(sheet, "The %s differs: %s, then %s.", what, before ?: "none",
			   after ?: "none");
}

static const char *mitigation_of(const struct machine *machine, const char *name)
{
	vec_each(mitigation, &machine->mitigations)
		if (!strcmp(mitigation->name, name))
			return mitigation->status;
	return NULL;
}

static void warn_of_mitigations(struct sheet *sheet, const struct machine *named,
				const struct machine *before, const struct machine *after)
{
	vec_each(mitigation, &named->mitigations) {
		AUTO_FREE char *what = xasprintf("mitigation of %s", mitigation->name);

		warn_if_differs(sheet, what, mitigation_of(before, mitigation->name),
				mitigation_of(after, mitigation->name));
	}
}

static void warn_of_conditions(struct sheet *sheet, const struct result *first,
			       const struct result *later)
{
	const struct machine *before = &first->machine, *after = &later->machine;

	warn_if_differs(sheet, "CPU", before->cpu, after->cpu);
	warn_if_differs(sheet, "kernel", before->kernel, after->kernel);
	warn_if_differs(sheet, "clock source", before->clocksource, after->clocksource);
	warn_of_mitigations(sheet, before, before, after);
	warn_of_mitigations(sheet, after, before, after);
	warn_if_differs(sheet, "--by", grouping_name(first->by).text,
			grouping_name(later->by).text);
}

/* Only samples tell of the CPU time of a row that was not counted, and it has no interval. */
static struct amount amount_of(const struct result *result, const struct row *row, int line)
{
	if (!row)
		return (struct amount){ 0, 0 };
	if (!row_is_counted(row, result)) {
		double ns = line == LINE_CPU && cpu_ns_of(row) > 0 ? cpu_ns_of(row) : NAN;

		return (struct amount){ ns, ns };
	}
	if (line == LINE_CALLS)
		return (struct amount){ (double)row->calls, row->calls_ci95 };
	return (struct amount){ cpu_ns_of(row),
				or_zero(row->ci95_ns[COL_TOTAL]) * (double)row->calls };
}

/*
 * The rows share one calibration, so their margins add up in full. A total that will be divided by
 * the calls is `per_call`, and must not hold the time of calls that were not counted.
 */
static struct amount total_of(const struct result *result, int line, bool per_call)
{
	struct amount sum = { result->rows.len ? NAN : 0, 0 };

	vec_each(row, &result->rows) {
		struct amount amount = amount_of(result, row, line);

		if (isnan(amount.value) || (per_call && !row_is_counted(row, result)))
			continue;
		sum.value = or_zero(sum.value) + amount.value;
		sum.margin += amount.margin;
	}
	/* Without this, work that moved to io_uring's threads would seem to have gone. */
	double outside_ns = line == LINE_CPU ? result_ring_outside_ns(result) : 0, ring_ns = 0,
	       ring_margin_ns = 0;

	vec_each(row, &result->uring.rows) {
		ring_ns += or_zero(row->cpu_sum_ns);
		ring_margin_ns += or_zero(row->cpu_ci95_ns) * (double)row->requests;
	}
	sum.value += outside_ns;
	sum.margin += outside_ns * ring_margin_ns / fmax(1, ring_ns);
	return sum;
}

/* A wait may be exact, and yet no two runs wait alike: a quarter is within chance. */
static double chance_in_wait_ns(const struct row *row, double mean_ns)
{
	return fmax(mean_ns, cpu_time_ns(row->mean_ns)) / 4;
}

static struct amount column_of(const struct row *row, enum column column)
{
	double calls = (double)row->calls, mean_ns = row->mean_ns[column];
	double margin_ns =
		column == COL_WAIT ? chance_in_wait_ns(row, mean_ns) : row->ci95_ns[column];

	return (struct amount){ mean_ns * calls, margin_ns * calls };
}

static struct amount reason_of(const struct row *row, enum reason reason)
{
	struct wait_part part = waits_find(&row->waits, reason);
	double calls = (double)row->calls;

	if (!row->calls)
		return (struct amount){ NAN, NAN };
	return (struct amount){ part.sum_ns,
				hypot(part.ci95_ns,
				      chance_in_wait_ns(row, part.sum_ns / calls) * calls) };
}

static struct amount part_of(const struct row *row, enum part part)
{
	struct part_time time = parts_find(&row->op_parts, part);
	double calls = (double)row->calls;
	/* A part without a sample could still be as large as `other` could. */
	double margin_ns =
		time.sum_ns > 0 ? time.ci95_ns : parts_find(&row->op_parts, PART_OTHER).ci95_ns;

	return (struct amount){ time.mean_ns * calls, margin_ns * calls };
}

/* `match` is NULL for all calls together. The caller frees both series. */
static void gather(const struct comparison *self, const struct match *match, int line,
		   struct series both[SIDE_COUNT])
{
	bool per_call = self->per == PER_CALL;

	for (size_t i = 0; i < self->sides->count; i++) {
		const struct result *result = &self->sides->results[i];
		const struct row *row = match ? match->rows[i] : NULL;
		struct series *series = &both[side_of(self->sides, i)];

		if (line >= LINE_CALLS)
			series_add(series, result,
				   match ? amount_of(result, row, line)
					 : total_of(result, line, per_call),
				   line == LINE_CALLS ? RUN_CALLS : RUN_CPU, self->units[i]);
		else if (row)
			series_add(series, result,
				   line < LINE_PARTS	 ? column_of(row, line)
				   : line < LINE_REASONS ? part_of(row, line - LINE_PARTS)
							 : reason_of(row, line - LINE_REASONS),
				   RUN_CPU, (struct divisor){ (double)row->calls, RUN_CALLS });
	}
}

/* Where only some runs had the samples to split a call, the program did not change `unsplit`. */
static bool is_split_alike(const struct comparison *self, const struct match *match)
{
	for (size_t i = 0; i < self->sides->count; i++)
		if (match->rows[i] &&
		    !isnan(match->rows[i]->mean_ns[COL_OP]) != !isnan(match->any->mean_ns[COL_OP]))
			return false;
	return true;
}

struct figures {
	double values[SIDE_COUNT];
	struct change change;
};

/* It frees both series. */
static void take_values(struct series both[SIDE_COUNT], struct figures *figures)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		figures->values[side] = series_value(&both[side]);
		series_free(&both[side]);
	}
	/* A stray run is in the figures, and a mark must not contradict them. */
	if (figures->change.direction !=
	    COMPARE(figures->values[SIDE_NEW], figures->values[SIDE_OLD]))
		figures->change.direction = 0;
}

static struct figures figures_of(const struct comparison *self, const struct match *match, int line)
{
	struct series both[SIDE_COUNT] = { 0 };
	struct figures figures;

	gather(self, match, line, both);
	if (!match && line == LINE_CPU)
		figures.change = gate_change(both);
	else
		figures.change = series_compare_rows(&both[SIDE_OLD], &both[SIDE_NEW]);
	if (line == LINE_CALLS && self->per != PER_RUN &&
	    fabs(figures.change.percent) < LEAST_PERCENT_PER_UNIT)
		figures.change.direction = 0;
	if (match && line == COL_UNSPLIT && !is_split_alike(self, match))
		figures.change.direction = 0;
	take_values(both, &figures);
	return figures;
}

static void add_cells(const struct comparison *self, struct sheet_row *row, struct figures figures,
		      bool is_time)
{
	double before = figures.values[SIDE_OLD], after = figures.values[SIDE_NEW];
	int direction = figures.change.direction;
	enum tone tone = !direction ? TONE_FAINT : direction > 0 ? TONE_ALARM : TONE_PLAIN;

	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		if (self->estimated[side] && !is_time)
			sheet_add_estimated_count(row, figures.values[side]);
		else
			sheet_add_amount(row, figures.values[side], is_time);
	}
	sheet_add_number(row, before > 0 ? 100 * (after / before - 1) : NAN, tone);
	sheet_add_text(row, !direction ? NULL : direction > 0 ? "up" : "down", tone);
	sheet_add_number(row,
			 before > 0 && isfinite(figures.change.error_percent)
				 ? figures.change.error_percent
				 : NAN,
			 TONE_FAINT);
}

static char *line_name(int line)
{
	if (line >= LINE_CALLS)
		return xstrdup(line == LINE_CALLS ? "calls" : "cpu time");
	if (line >= LINE_REASONS)
		return xasprintf("wait: %s", reason_names[line - LINE_REASONS]);
	return line < LINE_PARTS ? xstrdup(column_names[line])
				 : xasprintf("op: %s", part_names[line - LINE_PARTS]);
}

static void add_line(struct comparison *self, const struct match *match, int line)
{
	struct figures figures = figures_of(self, match, line);

	if (!(figures.values[SIDE_OLD] > 0) && !(figures.values[SIDE_NEW] > 0))
		return;

	AUTO_FREE char *label = match ? row_label(match->any, false) : xstrdup("(all)");
	AUTO_FREE char *name = line_name(line);
	struct sheet_row *row = sheet_add_row(self->sheet);

	sheet_add_text(row, label, TONE_PLAIN);
	sheet_add_text(row, name, TONE_PLAIN);
	add_cells(self, row, figures, line != LINE_CALLS);
	*vec_push(&self->lines) = (struct compared_line){ match,
							  sheet_cell(row, 0).text,
							  sheet_cell(row, 1).text,
							  line,
							  or_zero(figures.values[SIDE_OLD]),
							  or_zero(figures.values[SIDE_NEW]),
							  figures.change.direction,
							  figures.change.error_percent };
}

/* The lines from `first` to before `end` are the column's parts. An idle wait hides no stall. */
static void add_part_lines(struct comparison *self, const struct match *match, enum column column,
			   int first, int end)
{
	for (int line = first; line < end; line++) {
		bool is_stall = column == COL_WAIT && reason_is_stall(line - first);
		struct figures whole = figures_of(self, match, is_stall ? COL_OP : column);
		struct figures figures = figures_of(self, match, line);
		double before = figures.values[SIDE_OLD], after = figures.values[SIDE_NEW];
		double least_ns =
			LEAST_SHARE * fmax(whole.values[SIDE_OLD], whole.values[SIDE_NEW]);

		if (!isnan(before + after) && !(fmax(before, after) < least_ns))
			add_line(self, match, line);
	}
}

static void add_lines_of(struct comparison *self, const struct match *match)
{
	bool found[SIDE_COUNT] = { false };

	add_line(self, match, LINE_CALLS);
	add_line(self, match, LINE_CPU);
	for (size_t i = 0; match && i < self->sides->count; i++)
		found[side_of(self->sides, i)] |= match->rows[i] != NULL;
	if (!found[SIDE_OLD] || !found[SIDE_NEW])
		return;
	for (int column = COL_ENTRY; column < COL_TOTAL; column++) {
		add_line(self, match, column);
		if (column == COL_OP)
			add_part_lines(self, match, column, LINE_PARTS + FIRST_PART, LINE_REASONS);
		if (column == COL_WAIT)
			add_part_lines(self, match, column, LINE_REASONS, LINE_CALLS);
	}
}

/* `reason` is REASON_COUNT for a part of the threads' time. */
static struct amount thread_time_of(const struct result *result, int part, enum reason reason)
{
	struct wait_part wait = { .sum_ns = result->threads.ns[part] };

	if (reason < REASON_COUNT)
		wait = waits_find(&result->threads.outside, reason);
	/* As in a call, and a busy machine can add a tenth of the CPU time to any wait. */
	return (struct amount){ wait.sum_ns,
				hypot(wait.ci95_ns,
				      fmax(wait.sum_ns / 4, result->threads.ns[THREAD_CPU] / 10)) };
}

static void add_thread_line(struct comparison *self, int part, enum reason reason)
{
	struct series both[SIDE_COUNT] = { 0 };
	struct figures figures;

	for (size_t i = 0; i < self->sides->count; i++)
		series_add(&both[side_of(self->sides, i)], &self->sides->results[i],
			   thread_time_of(&self->sides->results[i], part, reason), RUN_DURATION,
			   self->units[i]);
	figures.change = series_compare_rows(&both[SIDE_OLD], &both[SIDE_NEW]);
	take_values(both, &figures);
	if (!(figures.values[SIDE_OLD] > 0) && !(figures.values[SIDE_NEW] > 0))
		return;

	AUTO_FREE char *name = reason < REASON_COUNT
				       ? xasprintf("outside: %s", reason_names[reason])
				       : xstrdup(thread_part_names[part]);
	struct sheet_row *row = sheet_add_row(self->sheet);

	sheet_add_text(row, THREADS_LABEL, TONE_PLAIN);
	sheet_add_text(row, name, TONE_PLAIN);
	add_cells(self, row, figures, true);
	/* The page draws costs, and of these only a stall is one. */
	if (reason < REASON_COUNT && reason_is_stall(reason))
		*vec_push(&self->lines) = (struct compared_line){ self,
								  sheet_cell(row, 0).text,
								  sheet_cell(row, 1).text,
								  LINE_OUTSIDE,
								  or_zero(figures.values[SIDE_OLD]),
								  or_zero(figures.values[SIDE_NEW]),
								  figures.change.direction,
								  figures.change.error_percent };
}

static void add_thread_lines(struct comparison *self)
{
	for (size_t i = 0; i < self->sides->count; i++)
		if (!self->sides->results[i].threads.measured)
			return;
	for (int part = 0; part < THREAD_PART_COUNT; part++)
		add_thread_line(self, part, REASON_COUNT);
	for_each_reason(reason)
		add_thread_line(self, THREAD_OUTSIDE, reason);
}

static void begin_sheet(const struct comparison *self, const struct diff_request *request)
{
	static const char *const estimated[2][2] = { { NULL, "new" }, { "old", "both" } };
	const struct sides *sides = self->sides;
	struct sheet *sheet = self->sheet;
	AUTO_FREE char *unit = gate_unit_label(sides, request);

	*sheet = (struct sheet){ .kind = "diff" };
	sheet->title = xasprintf(
		"Calls and CPU time are per %s, and columns are means per call; up and down mark a change beyond the error",
		unit);
	machine_copy(&sheet->machine, &sides->results[sides->count - 1].machine);
	sheet_add_field(sheet, "call", "call", FIELD_GROUP);
	sheet_add_field(sheet, "figure", "figure", FIELD_TEXT);
	sheet_add_field(sheet, "old", "old", FIELD_AMOUNT);
	sheet_add_field(sheet, "new", "new", FIELD_AMOUNT);
	sheet_add_field(sheet, "change_percent", "change", FIELD_CHANGE_PERCENT);
	sheet_add_field(sheet, "verdict", "verdict", FIELD_TEXT);
	sheet_add_field(sheet, "error_percent", "error", FIELD_PERCENT);
	for (size_t i = 1; i < sides->count; i++)
		warn_of_conditions(sheet, &sides->results[0], &sides->results[i]);
	sheet_add_fact(sheet, "estimated",
		       estimated[self->estimated[SIDE_OLD]][self->estimated[SIDE_NEW]]);
}

/* None, unless all results have counted them. The caller frees them. */
static row_list fault_rows(const struct sides *sides, size_t index)
{
	row_list rows = { 0 };

	for (size_t i = 0; i < sides->count; i++)
		if (!sides->results[i].faults.counted)
			return rows;

	CLEANUP(faults_free) struct faults kinds = faults_by_kind(&sides->results[index].faults);

	vec_each(kind, &kinds.rows) {
		kind->count_ci95 = hypot(kind->count_ci95, CHANCE_IN_FAULTS * (double)kind->count);
		*vec_push(&rows) = fault_as_call(kind);
	}
	return rows;
}

/* The caller frees the list, but not its rows. */
static row_list comparable_rows(const struct result *result, const row_list *faults)
{
	row_list rows = { 0 };

	vec_each(row, faults)
		*vec_push(&rows) = *row;
	vec_each(row, &result->rows)
		*vec_push(&rows) = *row;
	vec_each(row, &result->uring.rows)
		*vec_push(&rows) = request_as_call(row);
	vec_sort(&rows, row_compare_keys);
	return rows;
}

static struct change total_change(const struct comparison *self)
{
	struct series both[SIDE_COUNT] = { 0 };

	gather(self, NULL, LINE_CPU, both);

	struct change change = gate_change(both);

	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		series_free(&both[side]);
	return change;
}

struct verdict diff_results(const struct sides *sides, const struct diff_request *request,
			    struct sheet *sheet)
{
	AUTO_FREE struct divisor *units = xcalloc(sides->count, sizeof(*units));
	AUTO_FREE row_list *rows = xcalloc(sides->count, sizeof(*rows));
	AUTO_FREE row_list *faults = xcalloc(sides->count, sizeof(*faults));
	struct comparison self = { sides, units, rows, request->per, .sheet = sheet };
	matches matched = { 0 };

	for (size_t i = 0; i < sides->count; i++) {
		units[i] = gate_units(sides, i, request);
		faults[i] = fault_rows(sides, i);
		rows[i] = comparable_rows(&sides->results[i], &faults[i]);
		self.estimated[side_of(sides, i)] |= sides->results[i].estimated;
	}
	begin_sheet(&self, request);
	add_lines_of(&self, NULL);
	match_rows(&self, &matched);
	vec_each(match, &matched) {
		add_lines_of(&self, match);
		free(match->rows);
	}
	add_thread_lines(&self);
	sheet->changes = find_changes(sides, request, &self.lines);
	vec_free(&self.lines);
	vec_free(&matched);
	for (size_t i = 0; i < sides->count; i++) {
		vec_free(&rows[i]);
		rows_free(&faults[i]);
	}
	return gate_judge(sides, request, total_change(&self), sheet);
}
