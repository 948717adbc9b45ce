#include "model/result.h"

#include <math.h>
#include <string.h>

const char *const engine_names[ENGINE_COUNT] = {
	[ENGINE_SAMPLE] = "sample",
	[ENGINE_PROBE] = "probe",
	[ENGINE_MIXED] = "mixed",
};

const char *const probe_type_names[PROBE_TYPE_COUNT] = {
	[PROBE_AUTO] = "auto",
	[PROBE_FENTRY] = "fentry",
	[PROBE_KPROBE] = "kprobe",
};

struct row *result_add_row(struct result *result)
{
	struct row *row = vec_push(&result->rows);

	*row = row_blank();
	return row;
}

double result_untraced_cpu_ns(const struct result *result)
{
	const double *ns = result->cpu_ns;

	if (isnan(ns[CPU_USER]) && isnan(ns[CPU_UNSPLIT]))
		return NAN;
	return or_zero(ns[CPU_USER]) + ns[CPU_SYSCALLS] + or_zero(ns[CPU_FAULTS]) +
	       or_zero(ns[CPU_IRQ]) + or_zero(ns[CPU_OTHER]) + or_zero(ns[CPU_IO_WORKERS]) +
	       or_zero(ns[CPU_UNSPLIT]);
}

double result_op_ns(const struct result *result)
{
	double ns = 0;

	vec_each(row, &result->rows)
		ns += or_zero(row->sum_ns[COL_OP]);
	return ns;
}

double result_tracer_share(const struct result *result)
{
	return result->cpu_ns[CPU_TRACER] / result_untraced_cpu_ns(result);
}

part_list result_op_parts(const struct result *result)
{
	part_list parts = { 0 };

	vec_each(row, &result->rows)
		vec_each(entry, &row->op_parts)
			parts_entry(&parts, entry->part)->sum_ns += entry->sum_ns;
	parts_rank(&parts);
	return parts;
}

struct waits result_waits(const struct result *result)
{
	struct waits waits = { .calls = NAN };

	vec_each(row, &result->rows)
		waits_add(&waits, &row->waits);
	waits_add(&waits, &result->threads.outside);
	waits_rank(&waits);
	return waits;
}

row_list result_outside_rows(const struct result *result)
{
	struct row rest = row_blank();
	row_list rows = { 0 };

	snprintf(rest.syscall, sizeof(rest.syscall), NO_CALL);
	rest.sum_ns[COL_WAIT] = result->threads.ns[THREAD_OUTSIDE];
	waits_add(&rest.waits, &result->threads.outside);
	vec_each(fault, &result->faults.rows) {
		*vec_push(&rows) = fault_as_call(fault);
		rest.sum_ns[COL_WAIT] -= fmin(rest.sum_ns[COL_WAIT], or_zero(fault->wait_ns));
		vec_each(part, &fault->waits.parts) {
			struct wait_part *left = waits_entry(&rest.waits, part->reason);

			left->sum_ns -= fmin(left->sum_ns, part->sum_ns);
			vec_free(&left->wakers);
		}
	}
	rest.sum_ns[COL_TOTAL] = rest.sum_ns[COL_WAIT];
	waits_rank(&rest.waits);
	if (rest.sum_ns[COL_WAIT] > 0)
		*vec_push(&rows) = rest;
	else
		row_free(&rest);
	return rows;
}

double result_hidden_wait_ns(const struct result *result)
{
	double ns = result->threads.ns[THREAD_IN_CALLS];

	vec_each(row, &result->rows)
		ns -= or_zero(row->sum_ns[COL_WAIT]);
	return fmax(0, ns);
}

double result_ring_outside_ns(const struct result *result)
{
	return result->uring.rows.len ? or_zero(result->cpu_ns[CPU_IO_WORKERS]) +
						or_zero(result->uring.task_work_ns)
				      : 0;
}

uint64_t result_requests(const struct result *result)
{
	uint64_t requests = 0;

	vec_each(row, &result->uring.rows)
		requests += row->requests;
	return requests;
}

struct run result_as_run(const struct result *result)
{
	struct run run = { result->duration_ns, .cpu_ns = result->rows.len ? NAN : 0 };

	vec_each(row, &result->rows) {
		run.calls += row->calls;
		if (!isnan(cpu_time_ns(row->sum_ns)))
			run.cpu_ns = or_zero(run.cpu_ns) + cpu_time_ns(row->sum_ns);
	}
	return run;
}

uint64_t result_calls_of(const struct result *result, const char *syscall)
{
	uint64_t calls = 0;

	vec_each(row, &result->rows)
		if (!strcmp(row->syscall, syscall))
			calls += row->calls;
	return calls;
}

/* From whole nanoseconds, as they are saved, so that a saved copy keeps the order. */
static double saved_cpu_ns(const struct row *row)
{
	const double ns[COL_COUNT] = {
		[COL_WAIT] = rint(row->sum_ns[COL_WAIT]), [COL_TOTAL] = rint(row->sum_ns[COL_TOTAL])
	};

	return cpu_time_ns(ns);
}

double row_sort_value(const struct row *row, enum sort_key key)
{
	switch (key) {
	case SORT_WAIT:
		return or_zero(row->sum_ns[COL_WAIT]);
	case SORT_STALL:
		return or_zero(row->waits.has_parts ? waits_stall_ns(&row->waits) : row->runq_ns);
	case SORT_CALLS:
		return (double)row->calls;
	case SORT_ERRORS:
		return (double)row->errors;
	case SORT_P99:
		return or_zero(row->latency.p99_ns);
	case SORT_MAX:
		return or_zero(row->latency.max_ns);
	default:
		return or_zero(saved_cpu_ns(row));
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left;
	const struct row *b = right;
	enum sort_key key = *(enum sort_key *)context;
	int order = COMPARE(row_sort_value(b, key), row_sort_value(a, key));

	return order ?: row_compare_keys(a, b);
}

void rows_sort(row_list *rows, enum sort_key key)
{
	if (rows->len)
		qsort_r(rows->at, rows->len, sizeof(struct row), compare_rows, &key);
}

double request_sort_value(const struct request_row *row, enum sort_key key)
{
	struct row call = request_as_call(row);

	return row_sort_value(&call, key);
}

static int compare_requests(const void *left, const void *right, void *context)
{
	enum sort_key key = *(enum sort_key *)context;

	return COMPARE(request_sort_value(right, key), request_sort_value(left, key))
		       ?: request_compare_keys(left, right);
}

void requests_sort(request_list *rows, enum sort_key key)
{
	if (rows->len)
		qsort_r(rows->at, rows->len, sizeof(*rows->at), compare_requests, &key);
}

void result_sort(struct result *result, enum sort_key key)
{
	rows_sort(&result->rows, key);
	requests_sort(&result->uring.rows, key);
}

void result_keep_advice(struct result *result, size_t count)
{
	while (result->advice.len > count) {
		struct advice *advice = &result->advice.at[--result->advice.len];

		free(advice->kind);
		free(advice->syscall);
		free(advice->text);
		free(advice->caller);
	}
}

static int compare_stacks(const void *a, const void *b)
{
	return strcmp(((const struct flame_stack *)a)->frames,
		      ((const struct flame_stack *)b)->frames);
}

void result_fold_stacks(struct result *result)
{
	size_t kept = 0;

	vec_sort(&result->stacks, compare_stacks);
	vec_each(stack, &result->stacks) {
		if (kept && !compare_stacks(stack, &result->stacks.at[kept - 1])) {
			result->stacks.at[kept - 1].ns += stack->ns;
			result->stacks.at[kept - 1].change_ns += stack->change_ns;
			free(stack->frames);
		} else {
			result->stacks.at[kept++] = *stack;
		}
	}
	result->stacks.len = kept;
}

void result_free(struct result *result)
{
	result_keep_advice(result, 0);
	vec_free(&result->advice);
	signs_free(&result->signs);
	vec_each(stack, &result->stacks)
		free(stack->frames);
	vec_free(&result->stacks);
	vec_free(&result->runs);
	slow_calls_free(&result->slow);
	notes_free(&result->notes);
	thread_time_free(&result->threads);
	faults_free(&result->faults);
	bottlenecks_free(&result->bottlenecks);
	rows_free(&result->rows);
	requests_free(&result->uring.rows);
	machine_free(&result->machine);
	free(result->folded);
	free(result->target);
	free(result->command);
	free(result->debugger);
	*result = (struct result){ 0 };
}
