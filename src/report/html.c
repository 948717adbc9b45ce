/* One HTML page that needs no network. */
#include <math.h>
#include <string.h>

#include "page.css.embed.h"
#include "palette.css.embed.h"
#include "report/format.h"
#include "report/markup.h"
#include "report/numbers.h"
#include "report/outline.h"
#include "report/slow_words.h"
#include "report/table_uring.h"
#include "report/wait_summary.h"

#define BAR_CHARACTERS 44 /* that fit across the narrowest bar */
#define WAITING_ROWS 8
#define USUAL_SLOW_ROWS 50
#define SLOW_FRAMES 12
#define USUAL_ROWS 200 /* a page of every row under --by would be slow to open */

static void begin_page(FILE *out, const char *title, const struct machine *machine)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
	      "<meta name=\"viewport\" content=\"width=device-width\"><title>syscall-split</title>\n",
	      out);
	fprintf(out, "<style>\n%s%s</style>\n", palette_css, page_css);
	markup_text(out, "<h1>", title, "</h1>\n");
	markup_text(out, "<small>Linux ", machine->kernel, " on ");
	markup_text(out, "", machine->cpu, "</small>\n");
}

static void print_notes(FILE *out, const text_list *notes)
{
	vec_each(note, notes)
		markup_text(out, "<p class=\"faint\">Note: ", *note, "</p>\n");
}

static void print_segment(FILE *out, const char *colour, const char *name, double ns, double share)
{
	if (!(share > 0))
		return;

	size_t room = (size_t)(fmin(share, 1) * BAR_CHARACTERS);

	fprintf(out, "<i class=\"%s\" style=\"width:%.2f%%\" title=\"%s %s\">", colour, 100 * share,
		name, number_duration(ns).text);
	if (room > strlen(name) + strlen(" 1.2us"))
		fprintf(out, "%s %s", name, number_duration(ns).text);
	else if (room > strlen(name))
		fputs(name, out);
	fputs("</i>", out);
}

static void print_cpu(FILE *out, const struct result *result)
{
	double whole_ns = result_untraced_cpu_ns(result);
	const char *separator = ": ";

	fprintf(out, "<p>In %s the target used %s of CPU time, tracing aside",
		number_duration((double)result->duration_ns).text, number_duration(whole_ns).text);
	for (int part = 0; part < CPU_TRACER; part++) {
		if (!(result->cpu_ns[part] > 0))
			continue;
		fprintf(out, "%s%s %s", separator, cpu_part_labels[part],
			number_percent(result->cpu_ns[part] / whole_ns).text);
		separator = ", ";
	}
	fputs(".</p>\n", out);
}

static void print_parts(FILE *out, const part_list *parts, bool means, double whole_ns)
{
	vec_each(entry, parts) {
		double ns = means ? entry->mean_ns : entry->sum_ns;
		AUTO_FREE char *colour = xasprintf("op-%s", part_names[entry->part]);

		print_segment(out, colour, part_names[entry->part], ns, ns / whole_ns);
	}
}

static void print_whole_op(FILE *out, const struct result *result)
{
	part_list parts = result_op_parts(result);
	double op_ns = result_op_ns(result);

	if (parts.len && op_ns > 0) {
		fprintf(out, "<h2>What the %s of op is made of</h2>\n<div class=\"bar\">",
			number_duration(op_ns).text);
		print_parts(out, &parts, false, op_ns);
		fputs("</div>\n<p>", out);
		vec_each(entry, &parts)
			fprintf(out, "<span class=\"key op-%s\">%s&nbsp;%s</span> ",
				part_names[entry->part], part_names[entry->part],
				number_percent(entry->sum_ns / op_ns).text);
		fputs("</p>\n", out);
	}
	vec_free(&parts);
}

static void print_waits(FILE *out, const struct result *result, enum wait_class class)
{
	CLEANUP(wait_summary_free) struct wait_summary summary = wait_summary_of(result, class);
	AUTO_FREE char *heading = wait_class_heading(class, summary.ns);

	if (!summary.rows.len)
		return;
	fprintf(out, "<h2>%s</h2>\n<table class=\"waits\">", heading);
	for (size_t i = 0; i < summary.rows.len && i < WAITING_ROWS; i++) {
		const struct waiting_row *waiting = &summary.rows.at[i];
		CLEANUP(text_list_free) text_list phrases = wait_phrases(waiting->row, class);
		AUTO_FREE char *label = row_label(waiting->row, false);

		markup_text(out, "<tr><td class=\"text\"><b>", label,
			    "</b><td><div class=\"bar\">");
		print_segment(out, class == WAITS_STALLED ? "stall" : "wait", "", waiting->ns,
			      waiting->ns / summary.ns);
		fputs("</div><td class=\"text\">", out);
		vec_each(phrase, &phrases)
			markup_text(out, phrase == phrases.at ? "" : ", ", *phrase, "");
		fputc('\n', out);
	}
	fputs("</table>\n", out);
}

/* One bar for each quarter of a power of two, on a scale of its own from the least to the most. */
static void print_histogram(FILE *out, const struct latency *latency, bool estimated)
{
	double most = 0, end_ns = 0;

	vec_each(bucket, &latency->histogram)
		most = fmax(most, (double)bucket->calls);
	fputs("<td><div class=\"bins\">", out);
	vec_each(bucket, &latency->histogram) {
		if (end_ns > 0 && bucket->from_ns > end_ns)
			fprintf(out, "<i style=\"flex:%.1f;opacity:0\"></i>",
				4 * log2(bucket->from_ns / end_ns));
		fprintf(out, "<i style=\"height:%.0f%%\" title=\"%s to %s: %s calls\"></i>",
			100 * sqrt((double)bucket->calls / fmax(1, most)),
			number_duration(bucket->from_ns).text, number_duration(bucket->to_ns).text,
			number_marked_count(bucket->calls, estimated).text);
		end_ns = bucket->to_ns;
	}
	fprintf(out, "</div></td><td>%s<br><small>%s</small></td><td>%s<br><small>%s</small></td>",
		number_duration(latency->p50_ns).text, number_duration(latency->p99_ns).text,
		number_duration(latency->p999_ns).text, number_duration(latency->max_ns).text);
}

static void print_line(FILE *out, const struct result *result, const struct outline_line *line)
{
	const struct row *row = line->row;

	fputs(line->is_title ? "<tr class=\"title\">" : "<tr>", out);
	markup_text(out, row ? "<td class=\"text\"><b>" : "<td class=\"text\" colspan=\"10\"><b>",
		    line->call, "</b> ");
	markup_text(out, "", line->group, "");
	if (!row)
		return;

	double cpu_ns = cpu_time_ns(row->mean_ns);

	if (row->op_top.len && !line->is_title)
		markup_text(out, "<br><small>", row->op_top.at[0].function, "</small>");
	fprintf(out, "</td><td>%s</td><td>%s</td><td>%s</td><td>%s",
		number_row_count(row->calls, row, result).text,
		number_row_count(row->errors, row, result).text,
		number_percent(cpu_time_ns(row->sum_ns) / result_untraced_cpu_ns(result)).text,
		number_duration(cpu_ns).text);
	if (!isnan(cpu_ns + row->ci95_ns[COL_TOTAL]))
		fprintf(out, " <small>&plusmn;%s</small>",
			number_duration(row->ci95_ns[COL_TOTAL]).text);
	fputs("</td><td><div class=\"bar\">", out);
	for (int column = 0; column < COL_WAIT; column++) {
		if (column == COL_OP && row->op_parts.len)
			print_parts(out, &row->op_parts, true, cpu_ns);
		else
			print_segment(out, column_names[column], column_names[column],
				      row->mean_ns[column], row->mean_ns[column] / cpu_ns);
	}
	fprintf(out, "</div></td><td>%s", number_duration(row->sum_ns[COL_WAIT]).text);
	if (row->waits.calls >= 1)
		fprintf(out, "<br><small>in %.0f</small>", row->waits.calls);
	fputs("</td>", out);
	print_histogram(out, &row->latency, result->estimated);
	fputs("</tr>\n", out);
}

static void print_slow_call(FILE *out, const struct result *result, const struct slow_call *call)
{
	AUTO_FREE char *time = slow_time_of_day(result, call);
	AUTO_FREE char *duration = slow_duration(call);
	AUTO_FREE char *outcome = slow_outcome(call);
	AUTO_FREE char *cause = slow_cause(call);
	AUTO_FREE char *stack = slow_stack(call, SLOW_FRAMES);

	markup_text(out, "<tr><td>", time, "");
	markup_text(out, "<td><b>", duration, "</b>");
	markup_text(out, "<td class=\"text\"><b>", call->syscall, "</b> ");
	markup_text(out, "", slow_subject(call), " ");
	markup_text(out, "", outcome, "");
	markup_text(out, "<div class=\"faint\">", stack, "</div>");
	markup_text(out, "<td class=\"text\">", call->about.comm, "");
	fprintf(out, "[%d]", call->about.tid);
	markup_text(out, "<td class=\"text\">", cause, "\n");
}

static void print_slow_calls(FILE *out, const struct result *result, size_t most)
{
	const struct slow_calls *slow = &result->slow;
	AUTO_FREE char *heading = slow_heading(slow);

	if (slow->limits.most)
		fprintf(out, "<h2>%s</h2>\n", heading);
	if (!slow->calls.len)
		return;
	fputs("<table class=\"slow\"><tr><th>began (UTC)<th>took<th class=\"text\">call, and its callers"
	      "<th class=\"text\">thread<th class=\"text\">wait\n",
	      out);
	for (size_t i = 0; i < slow->calls.len && i < most; i++)
		print_slow_call(out, result, &slow->calls.at[i]);
	fputs("</table>\n", out);
	if (slow->calls.len > most)
		fprintf(out,
			"<p class=\"faint\">These are the slowest %zu; -T sets how many show.</p>\n",
			most);
}

static void print_rows(FILE *out, const struct result *result, size_t most, enum sort_key sort)
{
	CLEANUP(outline_free)
	struct outline outline =
		outline_of(result, most < result->rows.len ? most : result->rows.len, sort);

	fputs("<h2>Calls</h2>\n<p><span class=\"key entry\">entry</span> into the kernel and back "
	      "<span class=\"key dispatch\">dispatch</span> finding the call and its file "
	      "<span class=\"key vfs\">vfs</span> generic file-layer checks "
	      "<span class=\"key op\">op</span> the work asked for, by subsystem where it is known "
	      "<span class=\"key unsplit\">unsplit</span> not placed. The first three are overhead.</p>\n"
	      "<table><tr><th class=\"text\">call<th>calls<th>errors<th>share of CPU<th>CPU a call"
	      "<th class=\"text\">its split<th>all wait<br>in calls<th class=\"text\">latency (log scale)<th>p50<br>p99<th>p99.9<br>max</tr>\n",
	      out);
	vec_each(line, &outline.lines)
		print_line(out, result, line);
	fputs("</table>\n", out);
	if (result->estimated)
		fputs("<p class=\"faint\">~ marks an estimate.</p>\n", out);
	if (result->rows.len > most)
		fprintf(out,
			"<p class=\"faint\">%zu more rows are left out; -T sets how many show.</p>\n",
			result->rows.len - most);
}

static void print_ring(FILE *out, const struct result *result)
{
	AUTO_FREE char *heading = uring_heading(result);

	if (result->uring.rows.len)
		fprintf(out, "<h2>%s</h2>", heading);
}

void report_html(FILE *out, const struct result *result, const struct report_style *style)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	AUTO_FREE char *runs = report_runs(result);
	AUTO_FREE char *no_cure = report_no_cure(result);

	begin_page(out, "Where the time of system calls went", &result->machine);
	print_cpu(out, result);
	if (runs)
		markup_text(out, "<p>", runs, "</p>\n");
	if (result->advice.len || no_cure)
		fputs("<h2>Advice</h2>\n", out);
	vec_each(advice, &result->advice) {
		fprintf(out, "<p class=\"advice\"><b>%s %s.</b> ",
			advice->stall_ns ? "Stalled for" : "Save",
			number_duration(advice->stall_ns ?: advice->saves_ns).text);
		markup_text(out, "", advice->text, "</p>\n");
	}
	if (no_cure)
		markup_text(out, "<p>", no_cure, "</p>\n");
	print_whole_op(out, result);
	for (enum wait_class class = 0; class < WAIT_CLASS_COUNT; class ++)
		print_waits(out, result, class);
	print_slow_calls(out, result, style->top ?: USUAL_SLOW_ROWS);
	print_rows(out, result, style->top ?: USUAL_ROWS, style->sort);
	print_ring(out, result);
	if (result->has_stacks) {
		fputs("<h2>Flame graph</h2>\n", out);
		report_svg(out, result, style);
	}
	print_notes(out, &notes);
	fprintf(out,
		"<p class=\"faint\">Engine: %s. Tracing cost the target %s a call, which is taken out of these figures. Events lost: %s. %s</p>\n</html>\n",
		engine_names[result->engine], number_duration(result->tracer_ns_per_call).text,
		number_count(result->lost).text, report_light_hint(result));
}

void report_sheet_html(FILE *out, const struct sheet *sheet,
		       const struct report_style *style UNUSED)
{
	static const char *const tones[] = {
		[TONE_PLAIN] = "", [TONE_FAINT] = " faint", [TONE_ALARM] = " alarm"
	};

	begin_page(out, sheet->title ?: sheet->kind, &sheet->machine);
	vec_each(sentence, &sheet->summary)
		markup_text(out, "<p>", *sentence, "</p>\n");
	fputs("<table><tr>", out);
	vec_each(field, &sheet->fields)
		if (field->heading)
			markup_text(out, field_holds_text(field) ? "<th class=\"text\">" : "<th>",
				    field->heading, "");
	vec_each(row, &sheet->rows) {
		fputs("\n<tr>", out);
		for (size_t i = 0; i < sheet->fields.len; i++) {
			const struct field *field = &sheet->fields.at[i];
			AUTO_FREE char *text = report_cell_text(field, sheet_cell(row, i));

			if (!field->heading)
				continue;
			fprintf(out, "<td class=\"%s%s\">", field_holds_text(field) ? "text" : "",
				tones[sheet_cell(row, i).tone]);
			markup_text(out, "", text, "");
		}
	}
	fputs("</table>\n", out);
	print_notes(out, &sheet->notes);
	fputs("</html>\n", out);
}
