#include "model/uring.h"

#include <string.h>

#define AT(field) offsetof(struct request_row, field)

const struct figure_field request_figures[] = {
	{ "requests", AT(requests), FIGURE_COUNT, "io_uring_requests_total",
	  "Requests submitted to io_uring." },
	{ "requests_ci95", AT(requests_ci95), FIGURE_MARGIN },
	{ "errors", AT(errors), FIGURE_COUNT, "io_uring_errors_total", "Completions that failed.",
	  "request_errors" },
	{ "bytes", AT(bytes), FIGURE_COUNT, "io_uring_bytes_total", "Bytes that requests moved.",
	  "request_bytes", AT(has_bytes) },
	{ "polled", AT(routes.polled), FIGURE_COUNT, "io_uring_polled_total",
	  "Requests that waited for readiness." },
	{ "offloaded", AT(routes.offloaded), FIGURE_COUNT, "io_uring_offloaded_total",
	  "Requests that went to a worker." },
	{ "multishot", AT(routes.multishot), FIGURE_COUNT, "io_uring_multishot_total",
	  "Completions before a request's last." },
	{ "cpu_mean_ns", AT(cpu_mean_ns), FIGURE_MEAN, .heading = "request_cpu_mean_ns" },
	{ "cpu_ci95_ns", AT(cpu_ci95_ns), FIGURE_MEAN, .heading = "request_cpu_ci95_ns" },
	{ "cpu_sum_ns", AT(cpu_sum_ns), FIGURE_SUM, "io_uring_cpu_seconds_total",
	  "CPU time of requests, in io_uring_enter and outside it.", "request_cpu_sum_ns" },
	{ "enter_sum_ns", AT(enter_sum_ns), FIGURE_SUM, .heading = "request_enter_sum_ns" },
	{ NULL },
};

struct request_row request_blank(const char *opcode)
{
	struct request_row row = {
		.cpu_sum_ns = NAN, NAN, NAN, NAN, .latency = { NAN, NAN, NAN, NAN }
	};

	snprintf(row.opcode, sizeof(row.opcode), "%s", opcode);
	return row;
}

uint64_t request_inline_count(const struct request_row *row)
{
	uint64_t routed = row->routes.polled + row->routes.offloaded;

	return row->requests > routed ? row->requests - routed : 0;
}

double request_work(const struct request_row *row)
{
	return (double)row->requests + (double)row->routes.multishot;
}

double request_op_ns(const struct request_row *row)
{
	return row->cpu_sum_ns < row->enter_sum_ns ? 0 : row->cpu_sum_ns - row->enter_sum_ns;
}

struct row request_as_call(const struct request_row *row)
{
	struct row call = row_blank();

	snprintf(call.syscall, sizeof(call.syscall), "%.*s/ring",
		 (int)(sizeof(call.syscall) - sizeof("/ring")), row->opcode);
	call.group = row->group;
	call.calls = row->requests;
	call.calls_ci95 = row->requests_ci95;
	call.has_bytes = row->has_bytes;
	call.bytes = row->bytes;
	call.errors = row->errors;
	call.errnos = row->errnos;
	call.latency = row->latency;
	call.op_parts = row->op_parts;
	call.sum_ns[COL_ENTRY] = row->enter_sum_ns;
	call.sum_ns[COL_OP] = request_op_ns(row);
	for (int column = 0; row->requests && column < COL_TOTAL; column++) {
		call.mean_ns[column] = call.sum_ns[column] / (double)row->requests;
		call.ci95_ns[column] = row->cpu_ci95_ns * call.sum_ns[column] /
				       fmax(1, fmax(row->cpu_sum_ns, row->enter_sum_ns));
	}
	call.sum_ns[COL_TOTAL] = row->cpu_sum_ns;
	call.mean_ns[COL_TOTAL] = row->cpu_mean_ns;
	call.ci95_ns[COL_TOTAL] = row->cpu_ci95_ns;
	return call;
}

int request_compare_keys(const void *left, const void *right)
{
	const struct request_row *a = left, *b = right;

	return strcmp(a->opcode, b->opcode) ?: group_compare(&a->group, &b->group);
}

void request_rank(struct request_row *row)
{
	errnos_rank(&row->errnos);
	parts_rank(&row->op_parts);
}

void request_free(struct request_row *row)
{
	group_free(&row->group);
	vec_free(&row->errnos);
	vec_free(&row->latency.histogram);
	vec_free(&row->op_parts);
}

void requests_free(request_list *rows)
{
	vec_each(row, rows)
		request_free(row);
	vec_free(rows);
}
