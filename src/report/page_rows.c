/* The page's tables of calls and of requests, and their histograms. */
#include <string.h>

#include "report/markup.h"
#include "model/numbers.h"
#include "report/outline.h"
#include "report/page.h"
#include "report/table_uring.h"

#define OPEN_ROWS 15
#define OPEN_HISTOGRAMS 6

static void print_bar(FILE *out, const struct row *row, double longest_ns)
{
	fputs("<td><div class=\"bar\">", out);
	for (int column = 0; column < COL_WAIT; column++) {
		if (column != COL_OP || !row->op_parts.len)
			page_segment(out, column_names[column], column_names[column],
				     row->mean_ns[column], row->sum_ns[column] / longest_ns);
		for (size_t i = 0; column == COL_OP && i < row->op_parts.len; i++) {
			const struct part_time *part = &row->op_parts.at[i];
			AUTO_FREE char *colour = xasprintf("op-%s", part_names[part->part]);

			page_segment(out, colour, part_names[part->part], part->mean_ns,
				     part->sum_ns / longest_ns);
		}
	}
	fputs("</div><small>", out);
	for (int column = 0, listed = 0; column < COL_WAIT; column++)
		if (row->mean_ns[column] >
		    (column == COL_UNSPLIT ? cpu_time_ns(row->mean_ns) / 100 : 0))
			fprintf(out, "%s%s&nbsp;%s%s", listed++ ? ", " : "", column_names[column],
				is_rough(row->mean_ns[column], row->ci95_ns[column]) ? "~" : "",
				number_duration(row->mean_ns[column]).text);
	fputs("</small></td>", out);
}

static void print_figures(FILE *out, const struct result *result, const struct row *row,
			  double longest_ns)
{
	double cpu_ns = cpu_time_ns(row->mean_ns);

	fprintf(out, "</td><td>%s</td><td>%s</td><td>%s</td><td>%s",
		number_row_count(row->calls, row, result).text,
		number_row_count(row->errors, row, result).text,
		number_percent(cpu_time_ns(row->sum_ns) / result_untraced_cpu_ns(result)).text,
		number_duration(cpu_ns).text);
	if (!isnan(cpu_ns + row->ci95_ns[COL_TOTAL]))
		fprintf(out, "<br><small>&plusmn;%s</small>",
			number_duration(row->ci95_ns[COL_TOTAL]).text);
	fputs("</td>", out);
	print_bar(out, row, longest_ns);
}

static void print_tail(FILE *out, const struct row *row)
{
	fprintf(out, "<td>%s<br><small>%s</small></td></tr>\n",
		number_duration(row->latency.p50_ns).text,
		number_duration(row->latency.p99_ns).text);
}

/* `linked` has the calls whose first row has been printed: the picture links to that. */
static void print_line(FILE *out, const struct result *result, const struct outline_line *line,
		       double longest_ns, text_list *linked)
{
	const struct row *row = line->row;

	fputs(line->is_title ? "<tr class=\"title\"" : "<tr", out);
	if (row && !line->is_title && !text_list_has(linked, row->syscall)) {
		markup_text(out, " id=\"call-", row->syscall, "\"");
		*vec_push(linked) = xstrdup(row->syscall);
	}
	markup_text(out, row ? "><td class=\"text\"><b>" : "><td class=\"text\" colspan=\"8\"><b>",
		    line->call, "</b> ");
	markup_text(out, "", line->group, "");
	if (!row)
		return;
	if (row->op_top.len && !line->is_title)
		markup_text(out, "<small>", row->op_top.at[0].function, "</small>");
	print_figures(out, result, row, longest_ns);
	fprintf(out, "<td>%s", number_duration(row->sum_ns[COL_WAIT]).text);
	if (row->waits.calls >= 1)
		fprintf(out, "<br><small>in %s</small>",
			number_count((uint64_t)fmin(row->waits.calls, 0x1p63)).text);
	fputs("</td>", out);
	print_tail(out, row);
}

static void begin_table(FILE *out, const char *first, const char *counted, const char *seventh)
{
	fprintf(out,
		"<table class=\"rows\"><tr><th class=\"text\">%s<th>%s<th>errors<th>share of CPU<th>CPU each"
		"<th class=\"text\">all its CPU time, and the means<th>%s<th>p50<br>p99</tr>\n",
		first, counted, seventh);
}

void page_calls(FILE *out, const struct result *result, size_t most, enum sort_key sort)
{
	CLEANUP(outline_free)
	struct outline outline =
		outline_of(result, most < result->rows.len ? most : result->rows.len, sort);
	CLEANUP(text_list_free) text_list linked = { 0 };
	double longest_ns = 0;

	if (!outline.lines.len)
		return;
	vec_each(line, &outline.lines)
		longest_ns = fmax(longest_ns, line->row ? cpu_time_ns(line->row->sum_ns) : 0);
	fputs("<h2>Calls</h2>\n<p><span class=\"key entry\">entry</span> into the kernel and back "
	      "<span class=\"key dispatch\">dispatch</span> finding the call and its file "
	      "<span class=\"key vfs\">vfs</span> generic file-layer checks "
	      "<span class=\"key op\">op</span> the work asked for. The first three are overhead.<br>\n",
	      out);

	part_list parts = result_op_parts(result);

	vec_each(part, &parts)
		if (part->sum_ns >= result_op_ns(result) / 100 && part->sum_ns > 0)
			fprintf(out, "<span class=\"key op-%s\">%s&nbsp;%s</span> ",
				part_names[part->part], part_names[part->part],
				number_whole_percent(part->sum_ns / result_op_ns(result)).text);
	fputs(parts.len ? "are the parts of op.</p>\n" : "</p>\n", out);
	vec_free(&parts);
	begin_table(out, "call", "calls", "all wait");
	for (size_t i = 0; i < outline.lines.len; i++) {
		if (i == OPEN_ROWS) {
			fprintf(out, "</table>\n<details><summary>%zu more rows</summary>",
				outline.lines.len - i);
			begin_table(out, "call", "calls", "all wait");
		}
		print_line(out, result, &outline.lines.at[i], longest_ns, &linked);
	}
	fputs(outline.lines.len > OPEN_ROWS ? "</table></details>\n" : "</table>\n", out);
	if (result->estimated)
		fputs("<p class=\"faint\">~ marks an estimate.</p>\n", out);
	if (result->rows.len > most)
		fprintf(out,
			"<p class=\"faint\">%zu more rows are left out; -T sets how many show.</p>\n",
			result->rows.len - most);
}

void page_requests(FILE *out, const struct result *result, size_t most)
{
	const request_list *rows = &result->uring.rows;
	AUTO_FREE char *heading = uring_heading(result);
	double longest_ns = 0;

	if (!rows->len)
		return;
	vec_each(row, rows)
		longest_ns = fmax(longest_ns, row->cpu_sum_ns);
	markup_text(out, "<h2>", heading, "</h2>\n");
	begin_table(out, "request", "count", "polled<br>worker");
	for (const struct request_row *row = rows->at; row < rows->at + rows->len && most--;
	     row++) {
		AUTO_FREE char *group = group_label(&row->group);
		struct row call = request_as_call(row);

		markup_text(out, "<tr><td class=\"text\"><b>", row->opcode, "</b> ");
		markup_text(out, "", group, "");
		if (row->has_bytes)
			fprintf(out, "<small>%s bytes</small>", number_count(row->bytes).text);
		print_figures(out, result, &call, longest_ns);
		fprintf(out, "<td>%s<br><small>%s</small></td>",
			number_count(row->routes.polled).text,
			number_count(row->routes.offloaded).text);
		print_tail(out, &call);
	}
	fputs("</table>\n", out);
}

/* The axis is logarithmic, and runs between whole powers of ten. */
struct axis {
	double first;
	double last;
};

static double place_on(struct axis axis, double ns)
{
	return 100 * fmin(1, (log10(fmax(1, ns)) - axis.first) / (axis.last - axis.first));
}

static void print_histogram(FILE *out, const struct result *result, const struct row *row)
{
	const bucket_list *buckets = &row->latency.histogram;
	struct axis axis = { floor(log10(fmax(1, buckets->at->from_ns))) };
	AUTO_FREE char *label = row_label(row, false);
	uint64_t most = 1;

	vec_each(bucket, buckets) {
		most = bucket->calls > most ? bucket->calls : most;
		axis.first = fmin(axis.first, floor(log10(fmax(1, bucket->from_ns))));
		axis.last =
			fmax(fmax(axis.last, axis.first + 1), ceil(log10(fmax(1, bucket->to_ns))));
	}
	markup_text(out, "<figure><figcaption><b>", label, "</b><br>");
	fprintf(out,
		"p50 %s, p99 %s, p99.9 %s, max %s</figcaption><div class=\"bins\"><span>%s</span>",
		number_duration(row->latency.p50_ns).text,
		number_duration(row->latency.p99_ns).text,
		number_duration(row->latency.p999_ns).text,
		number_duration(row->latency.max_ns).text,
		number_marked_count(most, result->estimated).text);
	vec_each(bucket, buckets)
		fprintf(out,
			"<i style=\"left:%.2f%%;width:%.2f%%;height:%.0f%%\" title=\"%s to %s: %s calls\"></i>",
			place_on(axis, bucket->from_ns),
			place_on(axis, bucket->to_ns) - place_on(axis, bucket->from_ns),
			100 * sqrt((double)bucket->calls / (double)most),
			number_duration(bucket->from_ns).text, number_duration(bucket->to_ns).text,
			number_marked_count(bucket->calls, result->estimated).text);
	fputs("</div><div class=\"axis\">", out);
	for (int power = (int)axis.first; power <= (int)axis.last;
	     power += 1 + (int)(axis.last - axis.first) / 7)
		fprintf(out, "<span style=\"left:%.2f%%\">%s</span>",
			place_on(axis, pow(10, power)), number_duration(pow(10, power)).text);
	fputs("</div></figure>\n", out);
}

static void add_histogram(FILE *out, const struct result *result, const struct row *row,
			  size_t *drawn)
{
	if (!row->latency.histogram.len)
		return;
	if (!*drawn)
		fputs("<h2>Latency</h2>\n<p class=\"faint\">Of whole calls, with their waits. Heights go by the "
		      "square root of the count, so that tails show.</p>\n<div class=\"histograms\">",
		      out);
	if ((*drawn)++ == OPEN_HISTOGRAMS)
		fputs("</div>\n<details><summary>More histograms</summary><div class=\"histograms\">",
		      out);
	print_histogram(out, result, row);
}

void page_latencies(FILE *out, const struct result *result, size_t most)
{
	size_t drawn = 0;

	for (size_t i = 0; i < result->uring.rows.len && i < most; i++) {
		struct row call = request_as_call(&result->uring.rows.at[i]);

		add_histogram(out, result, &call, &drawn);
	}
	for (size_t i = 0; i < result->rows.len && i < most; i++)
		add_histogram(out, result, &result->rows.at[i], &drawn);
	if (drawn)
		fputs(drawn > OPEN_HISTOGRAMS ? "</div></details>\n" : "</div>\n", out);
}
