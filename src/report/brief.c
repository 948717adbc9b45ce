/* The table format on one screen: the answer, the rows that matter, and what qualifies them. */
#include <inttypes.h>
#include <string.h>

#include "analysis/folders.h"
#include "report/answer.h"
#include "model/numbers.h"
#include "report/table_grid.h"
#include "report/table_parts.h"
#include "report/table_slow.h"
#include "report/table_threads.h"
#include "report/table_uring.h"
#include "report/table_waits.h"

#define SCREEN_LINES 38 /* of 40: the Tracing line comes before, and a prompt after */
#define MOST_ROWS 16
#define MANY_ROWS 100 /* then small paths are summed up by folder */
#define LEAST_ROWS 4
#define SMALL_SHARE 0.005 /* of the figure that rows are sorted by */
#define LARGE_SHARE 0.1
#define FEW_ONE_OFFS 3
#define LISTED_REQUESTS 4

/* What is left out to make room, each with those before it. */
enum thrift {
	SPARE_NOTHING,
	SPARE_SMALL_ADVICE,
	SPARE_ADVICE,
	SPARE_DETAILS,
	SPARE_NOTES
};

struct screen {
	const struct result *result;
	const struct report_style *style;
	const row_list *rows;  /* the result's, or their sums by folder */
	struct result ordered; /* a shallow copy, with the rows that ran once at its end */
	size_t one_offs;
	size_t shown;
	enum thrift thrift;
};

/* A dear call keeps its row, even if it was made once. */
static bool ran_once(const struct result *result, const struct row *row, enum sort_key sort,
		     double whole)
{
	return !result->estimated && row->calls && row->calls <= (result->runs.len ?: 1) &&
	       (sort == SORT_CPU || sort == SORT_CALLS) &&
	       row_sort_value(row, sort) < LARGE_SHARE * whole;
}

static void choose_rows(struct screen *self)
{
	const struct result *result = self->result;
	enum sort_key sort = self->style->sort;
	row_list *rows = &self->ordered.rows;
	double whole = 0;

	vec_each(row, self->rows)
		whole += row_sort_value(row, sort);
	vec_each(row, self->rows)
		self->one_offs += ran_once(result, row, sort, whole);
	if (self->one_offs < FEW_ONE_OFFS || self->one_offs == self->rows->len || self->style->top)
		self->one_offs = 0;
	*rows = (row_list){ 0 };
	for (int late = 0; late < 2; late++)
		vec_each(row, self->rows)
			if ((self->one_offs && ran_once(result, row, sort, whole)) == late)
				*vec_push(rows) = *row;
	while (self->shown < rows->len - self->one_offs &&
	       self->shown < (self->style->top ?: MOST_ROWS) &&
	       (self->style->top || self->shown < LEAST_ROWS ||
		row_sort_value(&rows->at[self->shown], sort) > SMALL_SHARE * whole))
		self->shown++;
}

static void print_share(struct paragraph *line, const struct result *result, const struct row *rows,
			size_t count)
{
	double ns = 0, whole_ns = result_untraced_cpu_ns(result);

	for (size_t i = 0; i < count; i++)
		ns += or_zero(cpu_time_ns(rows[i].sum_ns));
	if (whole_ns > 0)
		paragraph_text(line, "%s of the CPU time.",
			       number_percent(fmin(1, ns / whole_ns)).text);
	else
		paragraph_text(line, "%s of CPU time.", number_duration(ns).text);
	paragraph_end(line);
}

static void print_rest(FILE *out, const struct screen *self)
{
	const row_list *rows = &self->ordered.rows;
	size_t first_one_off = rows->len - self->one_offs, more = first_one_off - self->shown;
	struct paragraph line = paragraph_begin(out, "", 0);

	if (more) {
		paragraph_text(&line, "%zu more row%s:", more, more == 1 ? "" : "s");
		print_share(&line, self->result, rows->at + self->shown, more);
	}
	if (self->one_offs) {
		paragraph_text(&line, "%zu made once (%s, ...):", self->one_offs,
			       rows->at[first_one_off].syscall);
		print_share(&line, self->result, rows->at + first_one_off, self->one_offs);
	}
}

static bool is_spared(const struct screen *self, const struct advice *advice)
{
	bool small = advice_is_small(self->result, advice);

	return advice != answer_advice(self->result) &&
	       self->thrift >= (small ? SPARE_SMALL_ADVICE : SPARE_ADVICE);
}

static void print_advice(FILE *out, const struct screen *self)
{
	const struct result *result = self->result;
	bool first = true;

	vec_each(advice, &result->advice) {
		if (advice == answer_advice(result) || is_spared(self, advice))
			continue;
		AUTO_FREE char *text = advice_sentences(result, advice);

		fputs(first ? "\n" : "", out);
		print_paragraph(out, "Also: ", text);
		first = false;
	}
}

static void print_small_print(FILE *out, const struct screen *self)
{
	const struct result *result = self->result;
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	double share = result_tracer_share(result);
	size_t unsaid = 0;
	struct paragraph line = paragraph_begin(out, "", 0);

	vec_each(advice, &result->advice)
		unsaid += is_spared(self, advice);
	fputc('\n', out);
	for (size_t i = 0; i < notes.len && self->thrift < SPARE_NOTES; i++)
		print_paragraph(out, NOTE_LABEL, notes.at[i]);
	if (result->lost)
		paragraph_text(&line, "Lost: %" PRIu64 " events.", result->lost);
	if (isfinite(share))
		paragraph_text(&line, "Tracing added %s to the CPU time, and is taken out.%s",
			       number_percent(share).text,
			       *report_light_hint(result) ? " --light costs less." : "");
	paragraph_end(&line);
	paragraph_text(&line, "--full shows everything");
	if (unsaid)
		paragraph_item(&line, "%zu more finding%s too", unsaid, unsaid == 1 ? "" : "s");
	if (self->thrift == SPARE_NOTES && notes.len)
		paragraph_item(&line, "and %zu note%s that qualif%s these figures", notes.len,
			       notes.len == 1 ? "" : "s", notes.len == 1 ? "ies" : "y");
	fputs(".\n", out);
}

static bool waits_matter(const struct result *result)
{
	double ns = result->threads.ns[THREAD_OUTSIDE];

	vec_each(row, &result->rows)
		ns += or_zero(row->sum_ns[COL_WAIT]);
	return ns >= SMALL_SHARE * (double)result->duration_ns;
}

static void print_screen(FILE *out, const struct screen *self, bool with_asked)
{
	const struct result *result = self->result;
	const struct report_style *style = self->style;
	CLEANUP(text_list_free) text_list answer = report_answer(result);
	AUTO_FREE char *runs = report_runs(result);
	bool details = self->thrift < SPARE_DETAILS;

	vec_each(sentence, &answer)
		print_paragraph(out, "", *sentence);
	if (runs)
		print_paragraph(out, "", runs);
	fputc('\n', out);
	if (self->shown) {
		struct grid_marks marks = grid_print(out, &self->ordered, self->shown, style);

		print_rest(out, self);
		grid_print_key(out, marks, style->colour);
	} else {
		fputs("No system calls were seen.\n", out);
	}
	print_requests(out, result,
		       style->top
			       ?: details ? LISTED_REQUESTS
					  : 2,
		       details, style->colour);
	if (details)
		print_op_parts(out, result, 0);
	if (details)
		print_faults(out, result, true);
	if (details && waits_matter(result))
		print_waits(out, result, true);
	if (with_asked) {
		print_tails(out, &self->ordered, self->shown, style->sort);
		print_slow_calls(out, result, style);
	}
	print_advice(out, self);
	print_small_print(out, self);
}

/* The lists that an option asked for come on top of the screen. */
static bool fits(const struct screen *self)
{
	AUTO_FREE char *text = NULL;
	FILE *out = xmemstream(&text, NULL);

	print_screen(out, self, false);
	fclose(out);
	return text_count_lines(text) <= SCREEN_LINES;
}

/* Rows go first, down to half of them, then further advice, then details, and notes last. -T fixes
 * the rows. */
static void make_room(struct screen *self)
{
	static const struct {
		enum thrift thrift;
		size_t rows;
	} steps[] = { { SPARE_NOTHING, MOST_ROWS / 2 },
		      { SPARE_SMALL_ADVICE, MOST_ROWS / 2 },
		      { SPARE_ADVICE, LEAST_ROWS + 2 },
		      { SPARE_DETAILS, 2 },
		      { SPARE_NOTES, 1 } };
	size_t wanted = self->shown;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !self->style->top; i++) {
		self->thrift = steps[i].thrift;
		for (self->shown = wanted; !fits(self) && self->shown > steps[i].rows;)
			self->shown--;
		if (fits(self))
			return;
	}
}

void report_brief(FILE *out, const struct result *result, const struct report_style *style)
{
	CLEANUP(rows_free)
	row_list folders = result->rows.len > MANY_ROWS && !style->top
				   ? rows_by_folder(result, style->sort, true)
				   : (row_list){ 0 };
	struct screen self = { result, style, folders.len ? &folders : &result->rows, *result };

	choose_rows(&self);
	make_room(&self);
	print_screen(out, &self, true);
	vec_free(&self.ordered.rows);
}
