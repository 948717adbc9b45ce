/* One HTML page that needs no network. */
#include <string.h>

#include "report/answer.h"
#include "report/bottlenecks.h"
#include "report/markup.h"
#include "model/numbers.h"
#include "report/page.h"
#include "report/slow_words.h"
#include "report/wait_summary.h"

#define WAITING_ROWS 8
#define USUAL_SLOW_ROWS 50
#define SLOW_FRAMES 12

static void print_waits(FILE *out, const struct result *result, enum wait_class class)
{
	CLEANUP(wait_summary_free) struct wait_summary summary = wait_summary_of(result, class);
	AUTO_FREE char *heading = wait_class_heading(result, class, summary.ns);

	if (!summary.rows.len)
		return;
	fprintf(out, "<h2>%s</h2>\n<table class=\"waits\">", heading);
	for (size_t i = 0; i < summary.rows.len && i < WAITING_ROWS; i++) {
		const struct waiting_row *waiting = &summary.rows.at[i];
		CLEANUP(text_list_free) text_list phrases = wait_phrases(waiting->row, class);
		AUTO_FREE char *label = row_label(waiting->row, false);

		markup_text(out, "<tr><td class=\"text\"><b>", label,
			    "</b><td><div class=\"bar\">");
		page_segment(out, class == WAITS_STALLED ? "stall" : "wait", "", waiting->ns,
			     waiting->ns / summary.ns);
		fputs("</div><td class=\"text\">", out);
		vec_each(phrase, &phrases)
			markup_text(out, phrase == phrases.at ? "" : ", ", *phrase, "");
		fputc('\n', out);
	}

	double rest_ns;
	AUTO_FREE char *rest = wait_summary_rest(&summary, WAITING_ROWS, &rest_ns);

	if (rest) {
		fprintf(out, "<tr><td class=\"text\">%s<td><div class=\"bar\">", rest);
		page_segment(out, "call", "", rest_ns, rest_ns / summary.ns);
		fprintf(out, "</div><td class=\"text\">%s\n", number_duration(rest_ns).text);
	}
	fputs("</table>\n", out);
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
	if (*slow_caveat(result, most))
		markup_text(out, "<p class=\"faint\">", slow_caveat(result, most), "</p>\n");
}

static void print_more_advice(FILE *out, const struct result *result)
{
	if (result->advice.len > !!answer_advice(result))
		fputs("<h2>More advice</h2>\n", out);
	vec_each(advice, &result->advice) {
		AUTO_FREE char *text = advice_sentences(result, advice);

		if (advice != answer_advice(result))
			markup_text(out, "<p class=\"advice\">", text, "</p>\n");
	}
}

void report_html(FILE *out, const struct result *result, const struct report_style *style)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	CLEANUP(text_list_free) text_list answer = report_answer(result);
	AUTO_FREE char *title = xasprintf("System calls of %s", result->target ?: "a trace");
	AUTO_FREE char *runs = report_runs(result);
	AUTO_FREE char *date = report_date(result);

	bool has_more = result->command && strcmp(result->command, result->target ?: "") != 0;

	page_begin(out, title, has_more ? result->command : NULL, date, &result->machine);
	vec_each(sentence, &answer)
		markup_text(out, "<p class=\"answer\">", *sentence, "</p>\n");
	if (runs)
		markup_text(out, "<p>", runs, "</p>\n");
	page_overview(out, result);
	page_bottlenecks(out, result);
	print_more_advice(out, result);
	page_rows(out, result, style);
	page_faults(out, result);
	for (enum wait_class class = 0; class < WAIT_CLASS_COUNT; class ++)
		print_waits(out, result, class);
	page_rivals(out, &result->threads.rivals);
	page_latencies(out, result);
	print_slow_calls(out, result, style->top ?: USUAL_SLOW_ROWS);
	if (result->has_stacks) {
		fputs("<h2>Flame graph</h2>\n<p class=\"faint\">Each frame is as wide as its time, and stands on its caller.</p>\n<div class=\"wide\">",
		      out);
		AUTO_FREE char *dated = xasprintf("%s%s%s", title, date ? ", " : "", date ?: "");

		flame_draw(out, result, dated, NULL);
		fputs("</div>\n", out);
	}
	page_notes(out, &notes);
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

	if (sheet->changes) {
		page_diff(out, sheet);
		return;
	}
	page_begin(out, sheet->title ?: sheet->kind, NULL, NULL, &sheet->machine);
	vec_each(sentence, &sheet->summary)
		markup_text(out, "<p>", *sentence, "</p>\n");
	fputs("<div class=\"wide\"><table><tr>", out);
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
	fputs("</table></div>\n", out);
	page_notes(out, &sheet->notes);
	fputs("</html>\n", out);
}
