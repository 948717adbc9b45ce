/* The sentence that stands in place of advice. */
#include <string.h>

#include "report/format.h"
#include "report/numbers.h"

static const char *const outside_calls[CPU_PART_COUNT] = {
	[CPU_USER] = "the program's own code",
	[CPU_FAULTS] = "page faults",
	[CPU_IRQ] = "interrupts",
	[CPU_OTHER] = "the kernel's work outside calls",
	[CPU_IO_WORKERS] = "io_uring's threads",
	[CPU_UNSPLIT] = "time outside calls",
};

static int compare_calls(const void *left, const void *right)
{
	return strcmp(((const struct row *)left)->syscall, ((const struct row *)right)->syscall);
}

/* One call's rows in all groups. */
struct call_cost {
	char syscall[SYSCALL_NAME_SIZE];
	double cpu_ns;
	double part_ns[PART_COUNT];
};

static struct call_cost dearest_call(const struct result *result)
{
	VEC(struct row) rows = { 0 }; /* shallow copies */
	struct call_cost dearest = { "" }, call = { "" };

	vec_each(row, &result->rows)
		*vec_push(&rows) = *row;
	vec_sort(&rows, compare_calls);
	vec_each(row, &rows) {
		if (strcmp(call.syscall, row->syscall))
			call = (struct call_cost){ 0 };
		memcpy(call.syscall, row->syscall, sizeof(call.syscall));
		call.cpu_ns += or_zero(cpu_time_ns(row->sum_ns));
		vec_each(entry, &row->op_parts)
			call.part_ns[entry->part] += entry->sum_ns;
		if (call.cpu_ns > dearest.cpu_ns)
			dearest = call;
	}
	vec_free(&rows);
	return dearest;
}

static char *describe_call(const struct call_cost *call)
{
	enum part largest = FIRST_PART;

	for_each_part(part)
		if (call->part_ns[part] > call->part_ns[largest])
			largest = part;
	if (largest == PART_OTHER || call->part_ns[largest] == 0)
		return xstrdup(call->syscall);
	return xasprintf("%s (%s of it %s)", call->syscall,
			 number_whole_percent(fmin(1, call->part_ns[largest] / call->cpu_ns)).text,
			 part_names[largest]);
}

char *report_no_cure(const struct result *result)
{
	double whole_ns = result_untraced_cpu_ns(result), saved_ns = 0;

	vec_each(advice, &result->advice)
		saved_ns += advice->saves_ns;
	if (!(saved_ns < WORTHWHILE_SHARE * whole_ns))
		return NULL;

	struct call_cost call = dearest_call(result);
	AUTO_FREE char *call_text = describe_call(&call);
	const char *cost = call_text;
	double ns = call.cpu_ns;

	for (int part = 0; part < CPU_PART_COUNT; part++) {
		if (outside_calls[part] && result->cpu_ns[part] > ns) {
			cost = outside_calls[part];
			ns = result->cpu_ns[part];
		}
	}
	/* The rules have not seen the calls that -e left out, and one of them may cost more. */
	if (result->cpu_ns[CPU_SYSCALLS] - or_zero(result_as_run(result).cpu_ns) > ns)
		return xstrdup("The largest cost may be in the calls that -e left out.");
	return xasprintf("The largest cost is %s, at %s of the CPU time. We know no cure for it.",
			 cost, number_whole_percent(fmin(1, ns / whole_ns)).text);
}
