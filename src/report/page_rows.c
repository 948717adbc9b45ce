/* The page's tables of calls and of requests. This writes their data, and rows.js draws it. */
#include <inttypes.h>

#include "report/markup.h"
#include "model/numbers.h"
#include "report/outline.h"
#include "report/page.h"
#include "report/table_uring.h"
#include "rows.js.embed.h"

#define FIRST_LINES 20

static const char *const sort_names[] = {
	[SORT_CPU] = "cpu",	[SORT_WAIT] = "wait",	  [SORT_STALL] = "stall",
	[SORT_CALLS] = "calls", [SORT_ERRORS] = "errors", [SORT_P99] = "p99",
	[SORT_MAX] = "max",
};

/* A string of JSON that cannot end the script element around it. */
static void put_text(FILE *out, const char *before, const char *text)
{
	AUTO_FREE char *safe = text_safe(text ?: "");

	fprintf(out, "%s\"", before);
	for (const char *at = safe; *at; at++)
		fprintf(out,
			*at == '<'		    ? "\\u%04x"
			: *at == '"' || *at == '\\' ? "\\%c"
						    : "%c",
			*at);
	fputc('"', out);
}

static void put_number(FILE *out, const char *before, double value)
{
	if (isfinite(value))
		fprintf(out, "%s%.0f", before, value);
	else
		fprintf(out, "%snull", before);
}

/* Pairs of a name and a figure, flat. Those that are next to nothing are left out. */
static void put_pair(FILE *out, const char *name, double value, int *count)
{
	if (!(value >= 0.5))
		return;
	put_text(out, (*count)++ ? "," : "", name);
	put_number(out, ",", value);
}

static void put_lists(FILE *out, const struct row *row)
{
	int errnos = 0, parts = 0, reasons = 0;

	fputs(",[", out);
	vec_each(error, &row->errnos)
		put_pair(out, error->name, (double)error->count, &errnos);
	fputs("],[", out);
	vec_each(part, &row->op_parts)
		put_pair(out, part_names[part->part], part->sum_ns, &parts);
	fputs("],[", out);
	vec_each(part, &row->waits.parts)
		put_pair(out, reason_names[part->reason], part->sum_ns, &reasons);
	fputc(']', out);
}

/* In the order in which rows.js takes them apart. `routes` is NULL for a call. */
static void put_row(FILE *out, const struct result *result, const struct row *row, const char *call,
		    const struct request_routes *routes)
{
	const enum group_key keys[] = { result->by.first, result->by.second };
	bool counted = row_is_counted(row, result);

	put_text(out, "\n[", call);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		AUTO_FREE char *label =
			keys[i] ? outline_key_label(&row->group, result->by, keys[i]) : NULL;

		put_text(out, ",", label);
	}
	put_number(out, ",", counted ? (double)row->calls : NAN);
	put_number(out, ",", counted ? (double)row->errors : NAN);
	put_number(out, ",", counted && row->has_bytes ? (double)row->bytes : NAN);
	put_number(out, ",", isnan(row->sum_ns[COL_TOTAL]) ? NAN : row_sort_value(row, SORT_CPU));
	put_number(out, ",", row->ci95_ns[COL_TOTAL] * (double)row->calls);
	put_number(out, ",", row->sum_ns[COL_WAIT]);
	put_number(out, ",", routes ? NAN : row_sort_value(row, SORT_STALL));
	put_number(out, ",", row->waits.calls);
	put_number(out, ",", row->latency.p50_ns);
	put_number(out, ",", row->latency.p99_ns);
	put_number(out, ",", row->latency.max_ns);
	for (int column = 0; column < COL_WAIT; column++)
		put_number(out, column ? "," : ",[", row->sum_ns[column]);
	fputc(']', out);
	put_lists(out, row);
	put_text(out, ",", row->op_top.len ? row->op_top.at->function : NULL);
	fprintf(out, ",%d", row->group.partial);
	if (routes)
		fprintf(out, ",%" PRIu64 ",%" PRIu64, routes->polled, routes->offloaded);
	fputc(']', out);
}

static void begin_data(FILE *out, const struct result *result, const char *noun,
		       const struct report_style *style)
{
	int stalls = 0;

	fprintf(out,
		"<section class=\"explorer\" id=\"%ss\"><script type=\"application/json\">{\"noun\":\"%s\",\"sort\":\"%s\",\"lines\":%zu,\"estimated\":%d",
		noun, noun, sort_names[style->sort], style->top ?: FIRST_LINES, result->estimated);
	put_text(out, ",\"keys\":[", result->by.first ? group_key_names[result->by.first] : NULL);
	put_text(out, ",", result->by.second ? group_key_names[result->by.second] : NULL);
	put_number(out, "],\"cpu\":", result_untraced_cpu_ns(result));
	fputs(",\"stalls\":[", out);
	for_each_reason(reason)
		if (reason_is_stall(reason))
			put_text(out, stalls++ ? "," : "", reason_names[reason]);
	fputs("],\"rows\":[", out);
}

static void end_data(FILE *out)
{
	fputs("]}</script><noscript><p>This table needs JavaScript.</p></noscript></section>\n",
	      out);
}

static void print_key(FILE *out, const struct result *result)
{
	part_list parts = result_op_parts(result);
	double op_ns = result_op_ns(result);

	fputs("<p class=\"faint\">Choose a heading to sort, and a row to open it. The bars have the picture's colours.",
	      out);
	fputs(result->estimated ? " ~ marks an estimate." : "", out);
	fputs(parts.len ? " The work itself was in " : "", out);
	vec_each(part, &parts)
		if (part->sum_ns >= op_ns / 100 && part->sum_ns > 0)
			fprintf(out, "<span class=\"key op-%s\">%s&nbsp;%s</span> ",
				part_names[part->part], part_names[part->part],
				number_whole_percent(part->sum_ns / op_ns).text);
	fputs("</p>\n", out);
	vec_free(&parts);
}

void page_rows(FILE *out, const struct result *result, const struct report_style *style)
{
	AUTO_FREE char *heading = uring_heading(result);

	if (result->rows.len) {
		fputs("<h2>Calls</h2>\n", out);
		print_key(out, result);
		begin_data(out, result, "call", style);
		vec_each(row, &result->rows) {
			AUTO_FREE char *call = row_call_label(row);

			fputs(row > result->rows.at ? "," : "", out);
			put_row(out, result, row, call, NULL);
		}
		end_data(out);
	}
	if (result->uring.rows.len) {
		markup_text(out, "<h2>", heading, "</h2>\n");
		begin_data(out, result, "request", style);
		vec_each(row, &result->uring.rows) {
			struct row call = request_as_call(row);

			fputs(row > result->uring.rows.at ? "," : "", out);
			put_row(out, result, &call, row->opcode, &row->routes);
		}
		end_data(out);
	}
	fprintf(out, "<script>\n%s</script>\n", rows_js);
}
