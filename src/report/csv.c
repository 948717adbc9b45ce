/* CSV as in RFC 4180: a line of headings, then a line for each row. Null is an empty cell. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/format.h"

#define REQUEST_HEADINGS                                                                           \
	"opcode,requests,request_errors,request_bytes,inline,polled,offloaded,multishot,"          \
	"request_cpu_mean_ns,request_cpu_ci95_ns,request_cpu_sum_ns,request_p50_ns,request_p99_ns,request_max_ns"

/* A spreadsheet would run a cell that starts like a formula, so such a one starts with a quote. */
static void put_text(FILE *out, const char *text, char end)
{
	AUTO_FREE char *safe = text_safe(text ?: "");
	char first = safe[strspn(safe, " ")];

	if (*safe) {
		fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
		for (const char *at = safe; *at; at++)
			fprintf(out, *at == '"' ? "\"%c" : "%c", *at);
		fputc('"', out);
	}
	fputc(end, out);
}

static void put_number(FILE *out, double value, int decimals)
{
	if (isfinite(value))
		fprintf(out, "%.*f", decimals, value);
	fputc(',', out);
}

static void put_count(FILE *out, uint64_t count, bool known)
{
	if (known)
		fprintf(out, "%" PRIu64, count);
	fputc(',', out);
}

static void put_notes(FILE *out, const text_list *notes, char end)
{
	AUTO_FREE char *all = NULL;
	FILE *joined = xmemstream(&all, NULL);

	vec_each(note, notes)
		fprintf(joined, "%s%s", note == notes->at ? "" : " ", *note);
	fclose(joined);
	put_text(out, all, end);
}

static void put_headings(FILE *out)
{
	static const char *const sets[] = { "mean", "ci95", "sum" };

	fputs("syscall,abi,file_kind,path,pid,tid,comm,other,calls,bytes,errors,interrupted,", out);
	for (size_t set = 0; set < ARRAY_SIZE(sets); set++)
		for (int column = 0; column < COL_COUNT; column++)
			fprintf(out, "%s_%s_ns,", sets[set], column_names[column]);
	fputs("runq_ns,p50_ns,p99_ns,max_ns,duration_ns,engine,estimated,lost,notes", out);
	for_each_part(part)
		for (size_t set = 0; set < ARRAY_SIZE(sets); set++)
			fprintf(out, ",%s_op_%s_ns", sets[set], part_names[part]);
	fputs(",waited_calls", out);
	for_each_reason(reason)
		fprintf(out, ",ci95_wait_%s_ns,sum_wait_%s_ns", reason_names[reason],
			reason_names[reason]);
	fputs(",p999_ns,peer,cgroup," REQUEST_HEADINGS ",calls_ci95,requests_ci95\n", out);
}

/* A line of requests has columns of its own, so that no sum over the calls' columns holds it. */
static void put_request(FILE *out, const struct row *row)
{
	const struct latency *latency = &row->latency;

	put_text(out, row->syscall, ',');
	put_count(out, row->calls, true);
	put_count(out, row->errors, true);
	put_count(out, row->bytes, row->has_bytes);
	put_count(out, row_inline_requests(row), true);
	put_count(out, row->requests.polled, true);
	put_count(out, row->requests.offloaded, true);
	put_count(out, row->requests.multishot, true);
	put_number(out, row->mean_ns[COL_TOTAL], 2);
	put_number(out, row->ci95_ns[COL_TOTAL], 2);
	put_number(out, row->sum_ns[COL_TOTAL], 0);
	put_number(out, latency->p50_ns, 2);
	put_number(out, latency->p99_ns, 2);
	put_number(out, latency->max_ns, 2);
	fprintf(out, "0,%.0f", row->calls_ci95);
}

static void put_row(FILE *out, const struct result *result, const struct row *row)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	bool counted = row_is_counted(row, result);

	put_text(out, row->syscall, ',');
	put_text(out, row->is_request ? NULL : abis[row->abi].name, ',');
	put_text(out, row->group.file_kind, ',');
	put_text(out, row->group.path, ',');
	put_number(out, row->group.pid ?: NAN, 0);
	put_number(out, row->group.tid ?: NAN, 0);
	put_text(out, row->group.comm, ',');
	fprintf(out, "%d,", row->group.other);
	put_count(out, row->calls, counted);
	put_count(out, row->bytes, counted && row->has_bytes);
	put_count(out, row->errors, counted);
	put_count(out, row->interrupted, counted);
	for (int column = 0; column < COL_COUNT; column++)
		put_number(out, row->mean_ns[column], 2);
	for (int column = 0; column < COL_COUNT; column++)
		put_number(out, row->ci95_ns[column], 2);
	for (int column = 0; column < COL_COUNT; column++)
		put_number(out, row->sum_ns[column], 0);
	put_number(out, row->runq_ns, 0);
	put_number(out, row->latency.p50_ns, 2);
	put_number(out, row->latency.p99_ns, 2);
	put_number(out, row->latency.max_ns, 2);
	fprintf(out, "%" PRIu64 ",%s,%d,%" PRIu64 ",", result->duration_ns,
		engine_names[result->engine], result->estimated, result->lost);
	put_notes(out, &notes, ',');
	for_each_part(part) {
		struct part_time time = parts_find(&row->op_parts, part);

		put_number(out, time.mean_ns, 2);
		put_number(out, time.ci95_ns, 2);
		put_number(out, time.sum_ns, 0);
	}
	put_number(out, row->waits.calls, 0);
	for_each_reason(reason) {
		struct wait_part part = waits_find(&row->waits, reason);

		put_number(out, part.ci95_ns, 0);
		put_number(out, part.sum_ns, 0);
	}
	put_number(out, row->latency.p999_ns, 2);
	put_text(out, row->group.peer, ',');
	put_text(out, row->group.cgroup, ',');
}

void report_csv(FILE *out, const struct result *result, const struct report_style *style)
{
	if (!style->continued)
		put_headings(out);
	vec_each(row, &result->rows) {
		put_row(out, result, row);
		for (const char *at = REQUEST_HEADINGS; (at = strchr(at, ',')); at++)
			fputc(',', out);
		fputc(',', out);
		put_number(out, row_is_counted(row, result) ? row->calls_ci95 : NAN, 0);
		fputc('\n', out);
	}
	vec_each(row, &result->uring.rows) {
		AUTO_FREE char *label = row_call_label(row);
		struct row named = row_blank();

		snprintf(named.syscall, sizeof(named.syscall), "%s", label);
		named.group = row->group;
		named.is_request = true;
		put_row(out, result, &named);
		put_request(out, row);
		fputc('\n', out);
	}
}

void report_sheet_csv(FILE *out, const struct sheet *sheet, const struct report_style *style UNUSED)
{
	vec_each(field, &sheet->fields)
		if (field->key)
			fprintf(out, "%s,", field->key);
	fputs("notes\n", out);
	vec_each(row, &sheet->rows) {
		for (size_t i = 0; i < sheet->fields.len; i++) {
			const struct field *field = &sheet->fields.at[i];

			if (field->key && field_holds_text(field))
				put_text(out, sheet_cell(row, i).text, ',');
			else if (field->key && cell_is_fraction(field, sheet_cell(row, i)))
				put_number(out, sheet_cell(row, i).number, FRACTION_DECIMALS);
			else if (field->key)
				put_number(out, sheet_cell(row, i).number,
					   field->type == FIELD_COUNT ? 0 : 2);
		}
		put_notes(out, &sheet->notes, '\n');
	}
}
