/* The page of a comparison: what changed, the largest first. */
#include "model/changes.h"
#include "report/markup.h"
#include "model/numbers.h"
#include "report/page.h"

#define MOST_LINES 100

/* The caller frees both. */
static char *side_title(const text_list *names)
{
	if (names->len > 1)
		return xasprintf("%s and %zu more", names->at[0], names->len - 1);
	return xstrdup(names->len ? names->at[0] : "");
}

static char *count_text(double calls)
{
	return report_cell_text(&(struct field){ .type = FIELD_AMOUNT },
				(struct cell){ .number = calls });
}

static void print_line(FILE *out, const struct change_line *line, double longest_ns, bool is_total)
{
	double change_ns = line->new_ns - line->old_ns, width = 50 * fabs(change_ns) / longest_ns;

	fprintf(out, "<tr class=\"%s\"><td class=\"text\">",
		line->is_detail ? "detail"
		: is_total	? "title"
				: "whole");
	markup_text(out, line->is_detail ? "" : "<b>",
		    line->is_detail ? line->figure
		    : is_total	    ? "all calls"
				    : line->call,
		    line->is_detail ? "" : "</b>");
	if (!line->is_detail && line->old_calls + line->new_calls > 0) {
		AUTO_FREE char *before = count_text(line->old_calls);
		AUTO_FREE char *after = count_text(line->new_calls);

		fprintf(out, "<br><small>calls: %s, then %s</small>", before, after);
	}
	fprintf(out, "<td>%s<td>%s<td>%s%s", number_duration(line->old_ns).text,
		number_duration(line->new_ns).text, change_ns < 0 ? "&minus;" : "+",
		number_duration(fabs(change_ns)).text);
	if (line->old_ns > 0)
		fprintf(out, "<td>%+.0f%%", 100 * change_ns / line->old_ns);
	else
		fputs(line->new_ns > 0 ? "<td>new" : "<td>", out);
	if (line->old_ns > 0 && isfinite(line->error_percent) && line->error_percent > 0)
		fprintf(out, "<br><small>&plusmn;%s</small>",
			number_percent(line->error_percent / 100).text);
	fprintf(out,
		"<td><div class=\"swing\"><i class=\"%s\" style=\"left:%.2f%%;width:%.2f%%\"></i></div>\n",
		line->is_wait	     ? "wait"
		: line->within_error ? "unsplit"
		: change_ns < 0	     ? "less-3"
				     : "more-3",
		change_ns < 0 ? 50 - width : 50, width);
}

static void print_changes(FILE *out, const struct changes *changes)
{
	double longest_ns = 1e-9;

	vec_each(line, &changes->lines)
		longest_ns = fmax(longest_ns, fabs(line->new_ns - line->old_ns));
	markup_text(out, "<h2>What changed, in time per ", changes->unit, "</h2>\n");
	fputs("<p><span class=\"key less-3\">less CPU time</span> <span class=\"key more-3\">more CPU time</span> "
	      "<span class=\"key wait\">a stall</span> <span class=\"key unsplit\">within the error</span></p>\n"
	      "<table class=\"changes\"><tr><th class=\"text\">call, and where in it<th>old<th>new<th>change<th>and its error<th></tr>\n",
	      out);
	for (size_t i = 0; i < changes->lines.len && i < MOST_LINES; i++)
		print_line(out, &changes->lines.at[i], longest_ns, !i);
	fputs("</table>\n<p class=\"faint\">", out);
	if (changes->left_out)
		fprintf(out,
			"%zu other row%s changed within the error, or by under 1%% of the CPU time in calls. ",
			changes->left_out, changes->left_out == 1 ? "" : "s");
	if (changes->lines.len > MOST_LINES)
		fputs("Only the largest changes are drawn. ", out);
	fputs("The JSON has every line.</p>\n", out);
}

void page_diff(FILE *out, const struct sheet *sheet)
{
	const struct changes *changes = sheet->changes;
	AUTO_FREE char *before = side_title(&changes->names[0]);
	AUTO_FREE char *after = side_title(&changes->names[1]);
	AUTO_FREE char *title = xasprintf("From %s to %s", before, after);

	page_begin(out, title, NULL, NULL, &sheet->machine);
	vec_each(sentence, &sheet->summary)
		markup_text(out, "<p class=\"answer\">", *sentence, "</p>\n");
	print_changes(out, changes);
	if (changes->flame.has_stacks) {
		fputs("<h2>Differential flame graph</h2>\n", out);
		fputs("<div class=\"wide\">", out);
		flame_draw(out, &changes->flame, title, changes->unit);
		fputs("</div>\n", out);
	}
	page_notes(out, &sheet->notes);
	fputs("</html>\n", out);
}
