/* The table format: the answer, the CPU time, the grid, the first rows in detail, and small print.
 */
#include <inttypes.h>
#include <math.h>

#include "analysis/folders.h"
#include "report/answer.h"
#include "report/format.h"
#include "model/numbers.h"
#include "report/paragraph.h"
#include "report/table_grid.h"
#include "report/table_parts.h"
#include "report/table_slow.h"
#include "report/table_threads.h"
#include "report/table_uring.h"
#include "report/table_waits.h"

#define DETAILED_ROWS 3
#define LISTED_ERRNOS 3
#define LISTED_FUNCTIONS 4
#define NOTABLE_RUNQ_SHARE 0.05
#define INDENT 10
#define MANY_ROWS 100
#define LISTED_FOLDERS 12
#define FOLDER_FORMAT "%7s%7s%7s%7s  %s\n"
#define FOLDER_WIDTH (REPORT_WIDTH - 30)

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_cpu_split(FILE *out, const struct result *result, bool colour)
{
	struct number duration = number_duration((double)result->duration_ns);
	double whole_ns = result_untraced_cpu_ns(result);
	struct paragraph parts = paragraph_begin(out, "", 2);

	if (isnan(whole_ns))
		print_heading(out, colour, "Traced for %s; not all of the CPU time was measured",
			      duration.text);
	else
		print_heading(out, colour, "In %s the target used %s of CPU time, tracing aside",
			      duration.text, number_duration(whole_ns).text);

	for (int part = 0; part < CPU_TRACER && whole_ns != 0; part++) {
		double ns = result->cpu_ns[part];
		struct number amount = number_percent(ns / whole_ns);

		/* Time outside calls is either split or not: show the parts that apply. */
		if (part == CPU_UNSPLIT || part == CPU_IO_WORKERS
			    ? !(ns > 0)
			    : isnan(ns) && result->cpu_ns[CPU_UNSPLIT] >= 0)
			continue;
		if (isnan(whole_ns))
			amount = number_duration(ns);
		paragraph_item(&parts, "%s %s", cpu_part_labels[part], amount.text);
	}
	paragraph_end(&parts);
}

static void print_totals(FILE *out, const struct row *row, bool estimated)
{
	struct paragraph line = paragraph_begin(out, "", 0);
	AUTO_FREE char *label = grid_row_label(row);
	double cpu_ns = cpu_time_ns(row->sum_ns);

	if (estimated)
		paragraph_item(
			&line, "%s: %s call%s +/- %s", label,
			number_marked_count(row->calls, true).text, plural(row->calls),
			number_count((uint64_t)fmin(ceil(row->calls_ci95), (double)INT64_MAX))
				.text);
	else
		paragraph_item(&line, "%s: %" PRIu64 " call%s", label, row->calls,
			       plural(row->calls));
	if (row->has_bytes)
		paragraph_item(&line, "%s byte%s", number_marked_count(row->bytes, estimated).text,
			       plural(row->bytes));
	if (!isnan(cpu_ns))
		paragraph_item(&line, "%s of CPU time", number_duration(cpu_ns).text);
	paragraph_end(&line);
}

static void print_times(FILE *out, const struct row *row)
{
	struct paragraph line = paragraph_begin(out, "  time", INDENT);
	struct number mean = number_duration(row->mean_ns[COL_TOTAL]);
	const struct latency *latency = &row->latency;

	if (isnan(row->ci95_ns[COL_TOTAL]))
		paragraph_item(&line, "mean %s", mean.text);
	else
		paragraph_item(&line, "mean %s +/- %s", mean.text,
			       number_duration(row->ci95_ns[COL_TOTAL]).text);
	paragraph_item(&line, "p50 %s", number_duration(latency->p50_ns).text);
	paragraph_item(&line, "p99 %s", number_duration(latency->p99_ns).text);
	if (!isnan(latency->p999_ns))
		paragraph_item(&line, "p99.9 %s", number_duration(latency->p999_ns).text);
	paragraph_item(&line, "max %s", number_duration(latency->max_ns).text);
	if (row->runq_ns > NOTABLE_RUNQ_SHARE * row->sum_ns[COL_TOTAL])
		paragraph_item(&line, "%s of it waiting for a CPU",
			       number_whole_percent(row->runq_ns / row->sum_ns[COL_TOTAL]).text);
	if (row->waits.calls >= 1)
		paragraph_item(&line, "%.0f waited for %s%s", row->waits.calls,
			       number_duration(row->sum_ns[COL_WAIT] / row->waits.calls).text,
			       row->waits.calls < 2 ? "" : " each");
	paragraph_end(&line);
}

static void print_detail(FILE *out, const struct row *row, bool estimated)
{
	struct paragraph errors = paragraph_begin(out, "  errors", INDENT);
	struct paragraph op = paragraph_begin(out, "  in op", INDENT);

	print_totals(out, row, estimated);
	print_times(out, row);

	for (size_t i = 0; i < row->errnos.len && i < LISTED_ERRNOS; i++)
		paragraph_item(&errors, "%s %s", row->errnos.at[i].name,
			       number_marked_count(row->errnos.at[i].count, estimated).text);
	if (row->interrupted)
		paragraph_item(&errors, "%s interrupted (not counted as errors)",
			       number_marked_count(row->interrupted, estimated).text);
	paragraph_end(&errors);

	for (size_t i = 0; i < row->op_top.len && i < LISTED_FUNCTIONS; i++)
		paragraph_item(&op, "%s %s", row->op_top.at[i].function,
			       number_whole_percent(row->op_top.at[i].share).text);
	paragraph_end(&op);
}

static void print_details(FILE *out, const struct result *result, size_t shown)
{
	size_t printed = 0;

	for (size_t i = 0; i < shown && printed < DETAILED_ROWS; i++) {
		if (!result->rows.at[i].calls)
			continue;
		if (printed++ == 0)
			fputc('\n', out);
		print_detail(out, &result->rows.at[i], result->estimated);
	}
}

static void print_folders(FILE *out, const struct result *result, enum sort_key sort)
{
	CLEANUP(rows_free) row_list rows = rows_by_folder(result, sort, false);

	if (rows.len)
		fprintf(out, "\n" FOLDER_FORMAT, "calls", "errs", "CPU", "wait",
			"paths, with the small ones summed up by folder");
	for (size_t i = 0; i < rows.len && i < LISTED_FOLDERS && row_sort_value(&rows.at[i], sort);
	     i++) {
		const struct row *row = &rows.at[i];
		AUTO_FREE char *path = grid_shortened(row->group.path, FOLDER_WIDTH);

		fprintf(out, FOLDER_FORMAT, number_row_count(row->calls, row, result).text,
			number_row_count(row->errors, row, result).text,
			number_duration(cpu_time_ns(row->sum_ns)).text,
			number_duration(row->sum_ns[COL_WAIT]).text, path);
	}
}

static void print_answer(FILE *out, const struct result *result)
{
	CLEANUP(text_list_free) text_list answer = report_answer(result);

	vec_each(sentence, &answer)
		print_paragraph(out, "", *sentence);
	fputc('\n', out);
}

static void print_advice(FILE *out, const struct result *result)
{
	if (result->advice.len)
		fputc('\n', out);
	vec_each(advice, &result->advice) {
		struct paragraph line = paragraph_begin(out, "Advice:", INDENT);
		AUTO_FREE char *text = advice_sentences(result, advice);

		paragraph_text(&line, "%s", text);
		paragraph_end(&line);
	}
}

static void print_legend(FILE *out, struct grid_marks marks)
{
	fputs("\n"
	      "entry     into the kernel and back     dispatch  finding the call and its file\n"
	      "vfs       generic file-layer checks    op        the work that was asked for\n"
	      "unsplit   CPU time not placed          wait      asleep or waiting for a CPU\n"
	      "CPU       share of the target's CPU    ovhd      how much of that is overhead:\n"
	      "          time spent in this call                entry + dispatch + vfs\n",
	      out);
	if (marks.estimated)
		fputs("~         on a count, an estimate\n", out);
	if (marks.rough)
		fprintf(out, "~         %srough: the 95%% interval is wider than +/- %d%%\n",
			marks.estimated ? "on a time, " : "", ROUGH_PERCENT);
	if (marks.at_least)
		fputs(">         at least: some of the unsplit time may be overhead too\n", out);
	if (marks.summed)
		fputs("*         a sum, not a mean: the call was already blocked, or still is\n",
		      out);
	if (marks.missing)
		fputs("-         not measured, or does not apply\n", out);
}

static void print_notes(FILE *out, const struct result *result)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);

	vec_each(note, &notes)
		print_paragraph(out, NOTE_LABEL, *note);
	if (result->lost)
		fprintf(out, "Lost: %" PRIu64 " event%s could not be recorded.\n", result->lost,
			plural(result->lost));
}

static void print_footer(FILE *out, const struct result *result)
{
	struct paragraph footer = paragraph_begin(out, "", 0);
	double share = result_tracer_share(result);

	if (result->probe_type == PROBE_AUTO)
		paragraph_text(&footer, "Engine: %s.", engine_names[result->engine]);
	else
		paragraph_text(&footer, "Engine: %s (%s).", engine_names[result->engine],
			       probe_type_names[result->probe_type]);
	if (isnan(result->tracer_ns_per_call))
		paragraph_text(&footer, "The cost of tracing was not measured.");
	else if (isfinite(share))
		paragraph_text(&footer,
			       "Our tracing cost the target %s per call, %s more CPU time.",
			       number_duration(result->tracer_ns_per_call).text,
			       number_percent(share).text);
	else
		paragraph_text(&footer, "Our tracing cost the target %s per call.",
			       number_duration(result->tracer_ns_per_call).text);
	paragraph_end(&footer);
	if (result->tracer_ns_per_call > 0)
		fputs("That cost is taken out of the figures above.\n", out);
	if (*report_light_hint(result))
		fprintf(out, "%s\n", report_light_hint(result));
}

static void print_full(FILE *out, const struct result *result, const struct report_style *style)
{
	size_t shown = style->top && style->top < result->rows.len ? style->top : result->rows.len;
	size_t left_out = result->rows.len - shown;
	AUTO_FREE char *runs = report_runs(result);
	struct grid_marks marks = { 0 };

	print_answer(out, result);
	print_cpu_split(out, result, style->colour);
	if (runs)
		print_paragraph(out, "", runs);
	fputc('\n', out);
	if (shown)
		marks = grid_print(out, result, shown, style);
	else
		fputs("No system calls were seen.\n", out);
	if (left_out)
		fprintf(out, "(%zu more row%s%s)\n", left_out, plural(left_out),
			style->interval ? "" : " left out by -T");
	if (result->rows.len > MANY_ROWS && !style->interval)
		print_folders(out, result, style->sort);
	print_requests(out, result, style->top ?: SIZE_MAX, style->interval ? 0 : DETAILED_ROWS,
		       style->colour);
	print_op_parts(out, result, style->interval ? 0 : shown);
	print_faults(out, result, style->interval);
	print_waits(out, result, style->interval);
	print_tails(out, result, shown, style->sort);
	print_slow_calls(out, result, style);
	if (!style->interval) {
		print_details(out, result, shown);
		print_advice(out, result);
	}
	if (shown && !style->interval)
		print_legend(out, marks);
	fputc('\n', out);
	print_notes(out, result);
	if (!style->interval)
		print_footer(out, result);
	else if (result->notes.len || result->lost)
		fputc('\n', out);
}

void report_table(FILE *out, const struct result *result, const struct report_style *style)
{
	(style->brief && !style->interval ? report_brief : print_full)(out, result, style);
}
