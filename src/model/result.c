#include "model/result.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#define TOP_FUNCTIONS 5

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

const char *const grouping_names[GROUPING_COUNT] = {
	[BY_CALL] = "call",	[BY_KIND] = "kind",	  [BY_FILE] = "file",
	[BY_THREAD] = "thread", [BY_PROCESS] = "process",
};

struct row *result_add_row(struct result *result)
{
	struct row *row = vec_push(&result->rows);

	for (int column = 0; column < COL_COUNT; column++)
		row->mean_ns[column] = row->ci95_ns[column] = row->sum_ns[column] = NAN;
	row->runq_ns = NAN;
	row->latency.p50_ns = row->latency.p99_ns = row->latency.max_ns = NAN;
	return row;
}

void result_note(struct result *result, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_list_add_once(&result->notes, xvasprintf(format, args));
	va_end(args);
}

double cpu_time_ns(const double ns[COL_COUNT])
{
	double cpu_ns = ns[COL_TOTAL] - or_zero(ns[COL_WAIT]);

	/* Rounding can leave a little less than nothing of a call that only waited. */
	return cpu_ns < 0 ? 0 : cpu_ns;
}

double overhead_ns(const double ns[COL_COUNT])
{
	if (isnan(ns[COL_ENTRY]) && isnan(ns[COL_DISPATCH]) && isnan(ns[COL_VFS]))
		return NAN;
	return or_zero(ns[COL_ENTRY]) + or_zero(ns[COL_DISPATCH]) + or_zero(ns[COL_VFS]);
}

double result_untraced_cpu_ns(const struct result *result)
{
	const double *ns = result->cpu_ns;

	if (isnan(ns[CPU_USER]) && isnan(ns[CPU_UNSPLIT]))
		return NAN;
	return or_zero(ns[CPU_USER]) + ns[CPU_SYSCALLS] + or_zero(ns[CPU_FAULTS]) +
	       or_zero(ns[CPU_IRQ]) + or_zero(ns[CPU_OTHER]) + or_zero(ns[CPU_UNSPLIT]);
}

static double sort_value(const struct row *row, enum sort_key key)
{
	switch (key) {
	case SORT_WAIT:
		return or_zero(row->sum_ns[COL_WAIT]);
	case SORT_CALLS:
		return (double)row->calls;
	case SORT_ERRORS:
		return (double)row->errors;
	default:
		return or_zero(cpu_time_ns(row->sum_ns));
	}
}

int row_compare_keys(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = strcmp(a->syscall, b->syscall) ?: COMPARE(a->abi, b->abi);

	return order ?: group_compare(&a->group, &b->group);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left;
	const struct row *b = right;
	enum sort_key key = *(enum sort_key *)context;
	int order = COMPARE(sort_value(b, key), sort_value(a, key));

	return order ?: row_compare_keys(a, b);
}

void result_sort(struct result *result, enum sort_key key)
{
	if (result->rows.len)
		qsort_r(result->rows.at, result->rows.len, sizeof(struct row), compare_rows, &key);
}

void machine_copy(struct machine *to, const struct machine *from)
{
	*to = (struct machine){
		.kernel = xstrdup_or_null(from->kernel),
		.cpu = xstrdup_or_null(from->cpu),
		.clocksource = xstrdup_or_null(from->clocksource),
	};
	vec_each(mitigation, &from->mitigations) {
		struct mitigation *copy = vec_push(&to->mitigations);

		copy->name = xstrdup(mitigation->name);
		copy->status = xstrdup_or_null(mitigation->status);
	}
}

void machine_free(struct machine *machine)
{
	free(machine->kernel);
	free(machine->cpu);
	free(machine->clocksource);
	vec_each(mitigation, &machine->mitigations) {
		free(mitigation->name);
		free(mitigation->status);
	}
	vec_free(&machine->mitigations);
	*machine = (struct machine){ 0 };
}

char *row_call_label(const struct row *row)
{
	return row->abi == ABI_X64 ? xstrdup(row->syscall)
				   : xasprintf("%s/%s", row->syscall, abi_names[row->abi]);
}

char *group_label(const struct group *group)
{
	if (group->other)
		return xstrdup("(other)");
	if (group->comm)
		return xasprintf("%s[%d]", group->comm, group->tid ?: group->pid);
	return xstrdup_or_null(group->path ?: group->file_kind);
}

void group_copy(struct group *to, const struct group *from)
{
	*to = *from;
	to->file_kind = xstrdup_or_null(from->file_kind);
	to->path = xstrdup_or_null(from->path);
	to->comm = xstrdup_or_null(from->comm);
}

void group_free(struct group *group)
{
	free(group->file_kind);
	free(group->path);
	free(group->comm);
	*group = (struct group){ 0 };
}

int group_compare(const struct group *a, const struct group *b)
{
	int order = COMPARE(a->other, b->other) ?: COMPARE(a->pid, b->pid);

	order = order ?: COMPARE(a->tid, b->tid);
	order = order ?: strcmp(a->file_kind ?: "", b->file_kind ?: "");
	return order ?: strcmp(a->path ?: "", b->path ?: "");
}

static int compare_functions(const void *left, const void *right)
{
	const struct function_share *a = left, *b = right;

	return COMPARE(b->share, a->share) ?: strcmp(a->function, b->function);
}

static int compare_errnos(const void *left, const void *right)
{
	const struct errno_count *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

void row_rank(struct row *row)
{
	vec_sort(&row->errnos, compare_errnos);
	vec_sort(&row->op_top, compare_functions);
	while (row->op_top.len > TOP_FUNCTIONS)
		free(row->op_top.at[--row->op_top.len].function);
}

void row_free(struct row *row)
{
	group_free(&row->group);
	vec_free(&row->errnos);
	vec_free(&row->latency.histogram);
	vec_each(top, &row->op_top)
		free(top->function);
	vec_free(&row->op_top);
}

void result_keep_advice(struct result *result, size_t count)
{
	while (result->advice.len > count) {
		struct advice *advice = &result->advice.at[--result->advice.len];

		free(advice->kind);
		free(advice->syscall);
		free(advice->text);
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
	vec_each(stack, &result->stacks)
		free(stack->frames);
	vec_free(&result->stacks);
	text_list_free(&result->notes);
	vec_each(row, &result->rows)
		row_free(row);
	vec_free(&result->rows);
	machine_free(&result->machine);
	*result = (struct result){ 0 };
}
