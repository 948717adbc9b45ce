/* What is known of the largest cost, where no advice is about it. */
#include <string.h>

#include "analysis/fold.h"
#include "report/answer.h"
#include "model/numbers.h"

#define IDLE_SHARE 0.002     /* of the duration, for the CPU time and the stalls together */
#define LEADING_FUNCTION 0.1 /* of `op` */
#define MUCH_SMALLER 3

struct cost {
	char *what;
	double ns;
	char syscall[SYSCALL_NAME_SIZE]; /* empty outside calls */
	enum cpu_part part;
};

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

	const struct function_share *top = call->op_top.at;
	bool has_part = call->op_parts.len && largest->part != PART_OTHER;
	bool has_function =
		call->op_top.len && top->share >= LEADING_FUNCTION && *top->function != '[';

	if (!has_part)
		return has_function
			       ? xasprintf("%s (most of all in %s)", call->syscall, top->function)
			       : xstrdup(call->syscall);
	return xasprintf(
		"%s (%s of it %s%s%s)", call->syscall,
		number_whole_percent(fmin(1, largest->sum_ns / cpu_time_ns(call->sum_ns))).text,
		part_names[largest->part], has_function ? "; its top function is " : "",
		has_function ? top->function : "");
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

/* The caller frees `what`. */
static struct cost largest_cost(const struct result *result)
{
	CLEANUP(rows_free) row_list calls = result_by_call(result, SORT_CPU);
	struct cost cost = { .ns = calls.len ? or_zero(cpu_time_ns(calls.at->sum_ns)) : 0,
			     .part = CPU_SYSCALLS };

	for (int part = 0; part < CPU_PART_COUNT; part++)
		if (outside_calls[part] && result->cpu_ns[part] > cost.ns)
			cost = (struct cost){ .ns = result->cpu_ns[part], .part = part };
	if (cost.part != CPU_SYSCALLS) {
		cost.what = cost.part == CPU_FAULTS ? describe_faults(result)
						    : xstrdup(outside_calls[cost.part]);
	} else if (calls.len) {
		cost.what = describe_call(calls.at);
		memcpy(cost.syscall, calls.at->syscall, sizeof(cost.syscall));
	}
	return cost;
}

/* The caller frees it. */
static char *deeper_look(const struct cost *cost)
{
	if (cost->part == CPU_SYSCALLS && syscall_is_known(cost->syscall))
		return xasprintf("syscall-split flame -e %s", cost->syscall);
	return xstrdup(cost->part == CPU_SYSCALLS || cost->part == CPU_FAULTS
			       ? "syscall-split flame"
			       : "perf record -g");
}

static double stall_ns(const struct result *result)
{
	CLEANUP(waits_free) struct waits whole = result_waits(result);

	return or_zero(waits_stall_ns(&whole));
}

/* The rules have not seen the calls that -e left out, and one of them may cost more. */
static bool may_be_hidden(const struct result *result, const struct cost *cost)
{
	return !cost->what ||
	       result->cpu_ns[CPU_SYSCALLS] - or_zero(result_as_run(result).cpu_ns) > cost->ns;
}

static char *without_advice(const struct result *result, const struct cost *cost)
{
	double whole_ns = result_untraced_cpu_ns(result), stalled_ns = stall_ns(result);
	AUTO_FREE char *command = deeper_look(cost);

	if (whole_ns + stalled_ns < IDLE_SHARE * (double)result->duration_ns)
		return xstrdup("It was idle, so there is nothing to cure.");
	if (stalled_ns > whole_ns)
		return xstrdup(
			"The largest cost is its stalls, and we know no cause for them. To look deeper: syscall-split flame --stalls.");
	if (may_be_hidden(result, cost))
		return xstrdup("The largest cost may be in the calls that -e left out.");
	return xasprintf(
		"The largest cost is %s, at %s of the CPU time. We know no cause for it. To look deeper: %s.",
		cost->what, number_whole_percent(fmin(1, cost->ns / whole_ns)).text, command);
}

static char *beside_advice(const struct result *result, const struct cost *cost)
{
	double won_ns = 0;

	vec_each(advice, &result->advice)
		won_ns += advice->saves_ns + advice->stall_ns + advice->queued_ns;
	if (may_be_hidden(result, cost) || !(MUCH_SMALLER * won_ns < cost->ns))
		return NULL;

	AUTO_FREE char *command = deeper_look(cost);

	return xasprintf(
		"A larger cost is %s, at %s of the CPU time. To look deeper: %s.", cost->what,
		number_whole_percent(fmin(1, cost->ns / result_untraced_cpu_ns(result))).text,
		command);
}

char *report_largest_cost(const struct result *result)
{
	if (isnan(result_untraced_cpu_ns(result)))
		return NULL;

	struct cost cost = largest_cost(result);
	char *text = (answer_advice(result) ? beside_advice : without_advice)(result, &cost);

	free(cost.what);
	return text;
}
