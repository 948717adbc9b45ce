/* The sentence that stands in place of advice. */
#include "analysis/fold.h"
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

static char *describe_call(const struct row *call)
{
	const struct part_time *largest = call->op_parts.at;

	if (!call->op_parts.len || largest->part == PART_OTHER)
		return xstrdup(call->syscall);
	return xasprintf(
		"%s (%s of it %s)", call->syscall,
		number_whole_percent(fmin(1, largest->sum_ns / cpu_time_ns(call->sum_ns))).text,
		part_names[largest->part]);
}

static char *describe_faults(const struct result *result)
{
	const struct fault_row *largest = NULL;

	vec_each(row, &result->faults.rows)
		largest = !largest || row->cpu_ns > largest->cpu_ns ? row : largest;
	if (!largest || !(largest->cpu_ns > 0))
		return xstrdup(outside_calls[CPU_FAULTS]);

	AUTO_FREE char *phrase = fault_phrase(largest);

	return xasprintf(
		"%s (%s of it %s)", outside_calls[CPU_FAULTS],
		number_whole_percent(fmin(1, largest->cpu_ns / result->cpu_ns[CPU_FAULTS])).text,
		phrase);
}

char *report_no_cure(const struct result *result)
{
	double whole_ns = result_untraced_cpu_ns(result), saved_ns = 0;

	vec_each(advice, &result->advice)
		saved_ns += advice->saves_ns;
	if (!(saved_ns < WORTHWHILE_SHARE * whole_ns))
		return NULL;

	CLEANUP(rows_free) row_list calls = result_by_call(result, SORT_CPU);
	AUTO_FREE char *call_text = calls.len ? describe_call(calls.at) : xstrdup("");
	AUTO_FREE char *faults_text = describe_faults(result);
	const char *cost = call_text;
	double ns = calls.len ? or_zero(cpu_time_ns(calls.at->sum_ns)) : 0;

	for (int part = 0; part < CPU_PART_COUNT; part++) {
		if (outside_calls[part] && result->cpu_ns[part] > ns) {
			cost = part == CPU_FAULTS ? faults_text : outside_calls[part];
			ns = result->cpu_ns[part];
		}
	}
	/* The rules have not seen the calls that -e left out, and one of them may cost more. */
	if (result->cpu_ns[CPU_SYSCALLS] - or_zero(result_as_run(result).cpu_ns) > ns)
		return xstrdup("The largest cost may be in the calls that -e left out.");
	return xasprintf("The largest cost is %s, at %s of the CPU time. We know no cure for it.",
			 cost, number_whole_percent(fmin(1, ns / whole_ns)).text);
}
