/* The page's tables of page faults and of rivals. */
#include "report/markup.h"
#include "model/numbers.h"
#include "report/page.h"
#include "report/table_threads.h"

#define LISTED_ROWS 20

static void print_fault(FILE *out, const struct fault_row *row, double longest_ns)
{
	AUTO_FREE char *phrase = fault_phrase(row);

	markup_text(out, "<tr><td class=\"text\">", phrase, "");
	fprintf(out, "<td>%s<td>%s<td>%s<td><div class=\"bar\">",
		number_marked_count(row->count, row->count_ci95 > 0).text,
		number_duration(row->cpu_ns).text, number_duration(row->wait_ns).text);
	if (!row->parts.len)
		page_segment(out, "op", "CPU time", row->cpu_ns, row->cpu_ns / longest_ns);
	vec_each(part, &row->parts) {
		AUTO_FREE char *colour = xasprintf("op-%s", part_names[part->part]);

		page_segment(out, colour, part_names[part->part], part->sum_ns,
			     part->sum_ns / longest_ns);
	}
	vec_each(part, &row->waits.parts)
		page_segment(out, reason_is_stall(part->reason) ? "stall" : "wait",
			     reason_names[part->reason], part->sum_ns, part->sum_ns / longest_ns);
	fputs("</div>\n", out);
}

static void end_table(FILE *out, size_t rows)
{
	fputs("</table>\n", out);
	if (rows > LISTED_ROWS)
		fprintf(out, "<p class=\"faint\">The JSON has %zu smaller ones too.</p>\n",
			rows - LISTED_ROWS);
}

void page_faults(FILE *out, const struct result *result)
{
	const struct faults *faults = &result->faults;
	AUTO_FREE char *heading = faults_heading(result);

	if (!faults->rows.len)
		return;
	fprintf(out,
		"<h2 id=\"faults\">%s</h2>\n<table class=\"faults\"><tr><th class=\"text\">kind and file<th>faults<th>CPU time<th>asleep<th>\n",
		heading);
	for (size_t i = 0; i < faults->rows.len && i < LISTED_ROWS; i++)
		print_fault(out, &faults->rows.at[i], fmax(1, fault_time_ns(faults->rows.at)));
	end_table(out, faults->rows.len);
}

void page_rivals(FILE *out, const rival_list *rivals)
{
	if (!rivals->len)
		return;
	fputs("<h2>Who had the CPU while its threads waited for it</h2>\n<table class=\"waits\">",
	      out);
	for (size_t i = 0; i < rivals->len && i < LISTED_ROWS; i++) {
		const struct rival *rival = &rivals->at[i];
		AUTO_FREE char *label = rival_label(rival);

		markup_text(out, "<tr><td class=\"text\"><b>", label,
			    "</b><td><div class=\"bar\">");
		page_segment(out, "stall", "", rival->sum_ns,
			     rival->sum_ns / fmax(1, rivals->at->sum_ns));
		fprintf(out, "</div><td class=\"text\">%s%s", number_duration(rival->sum_ns).text,
			rival->in_target ? ", part of the target" : "");

		AUTO_FREE char *place = group_place(&rival->place);

		if (place)
			markup_text(out, ", in ", place, "");
		fputc('\n', out);
	}
	end_table(out, rivals->len);
}
