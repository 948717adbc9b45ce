#include "report/table_uring.h"

#include "model/numbers.h"
#include "report/table_grid.h"
#include "report/table_parts.h"

#define NAME_WIDTH 16
#define FIGURES "%7s%6s%7s%7s%7s%7s%7s%7s%7s"
#define LISTED_ERRNOS 3

char *uring_heading(const struct result *result)
{
	uint64_t requests = result_requests(result), calls = result_calls_of(result, RING_CALL),
		 multishot = 0;
	char *text;
	FILE *out = xmemstream(&text, NULL);

	vec_each(row, &result->uring.rows)
		multishot += row->routes.multishot;
	fprintf(out, "io_uring: %s request%s",
		number_marked_count(requests, result->estimated).text, requests == 1 ? "" : "s");
	if (calls && !(result->uring.sqpoll_ns > 0))
		fprintf(out, ", %.1f for each " RING_CALL, (double)requests / (double)calls);
	if (multishot)
		fprintf(out, ", and %s multishot completion%s", number_count(multishot).text,
			multishot == 1 ? "" : "s");
	if (result->uring.sqpoll_ns > 0)
		fprintf(out, ". SQPOLL took %s, and spun for %s of that",
			number_duration(result->uring.sqpoll_ns).text,
			number_whole_percent(result->uring.spinning_ns / result->uring.sqpoll_ns)
				.text);
	fclose(out);
	return text;
}

static struct number route_share(uint64_t count, const struct request_row *row)
{
	return number_whole_percent(row->requests ? fmin(1, (double)count / (double)row->requests)
						  : NAN);
}

static void print_row(FILE *out, const struct request_row *row, bool estimated)
{
	struct row call = request_as_call(row);
	AUTO_FREE char *label = grid_row_label(&call);
	AUTO_FREE char *cpu =
		xasprintf("%s%s", is_rough(row->cpu_mean_ns, row->cpu_ci95_ns) ? "~" : "",
			  number_duration(row->cpu_mean_ns).text);
	bool fits = grid_label_fits(label, NAME_WIDTH);

	if (!fits)
		fprintf(out, "%s\n", label);
	fprintf(out, "%-*s " FIGURES "\n", NAME_WIDTH, fits ? label : "",
		number_marked_count(row->requests, estimated).text,
		number_marked_count(row->errors, estimated).text,
		row->has_bytes ? number_marked_count(row->bytes, estimated).text : "-",
		route_share(request_inline_count(row), row).text,
		route_share(row->routes.polled, row).text,
		route_share(row->routes.offloaded, row).text, cpu,
		number_duration(row->latency.p50_ns).text,
		number_duration(row->latency.p99_ns).text);
}

static void print_errors(FILE *out, const struct row *row, bool estimated)
{
	AUTO_FREE char *label = NULL;
	struct paragraph line = grid_begin_items(out, row, &label);

	for (size_t i = 0; i < row->errnos.len && i < LISTED_ERRNOS; i++)
		paragraph_item(&line, "%s %s", row->errnos.at[i].name,
			       number_marked_count(row->errnos.at[i].count, estimated).text);
	paragraph_end(&line);
}

void print_requests(FILE *out, const struct result *result, size_t most, size_t detailed,
		    bool colour)
{
	const request_list *rows = &result->uring.rows;
	AUTO_FREE char *heading = uring_heading(result);

	if (!rows->len)
		return;
	fputc('\n', out);
	print_paragraph(out, "", heading);
	print_heading(out, colour, "%-*s " FIGURES, NAME_WIDTH, "request", "count", "errs", "bytes",
		      "inline", "polled", "worker", "CPU", "p50", "p99");
	for (size_t i = 0; i < rows->len && i < most; i++)
		print_row(out, &rows->at[i], result->estimated);
	if (rows->len > most)
		fprintf(out, "(%zu more)\n", rows->len - most);
	for (size_t i = 0; i < rows->len && i < most && i < detailed; i++) {
		struct row call = request_as_call(&rows->at[i]);

		if (call.op_parts.len && call.sum_ns[COL_OP] > 0)
			print_row_parts(out, &call);
		if (call.errnos.len)
			print_errors(out, &call, result->estimated);
	}
}
