#include "analysis/advice/advice.h"

#include <string.h>

#include "analysis/advice/rules.h"
#include "model/callers.h"

#define LEAST_CALLER_SHARE 0.1
#define MAX_FINDINGS 3 /* that save CPU time */

static int compare_savings(const void *left, const void *right)
{
	const struct advice *a = left, *b = right;
	int order = COMPARE(b->saves_ns, a->saves_ns) ?: COMPARE(b->stall_ns, a->stall_ns);

	return order ?: strcmp(a->text, b->text);
}

static int compare_gains(const void *left, const void *right)
{
	return COMPARE(((const struct advice *)right)->gain_ns,
		       ((const struct advice *)left)->gain_ns)
		       ?: compare_savings(left, right);
}

/* Whoever waits behind the target's work on a CPU, or for that CPU, gains in proportion too. */
static double leverage_of_cpu(const struct ledger *ledger)
{
	const struct result *result = ledger->result;
	double behind_ns = rivals_ns(&result->threads.rivals, true);

	for (size_t i = 0; i < bottlenecks_worth_telling(&result->bottlenecks); i++)
		if (result->bottlenecks.list.at[i].root.reason == ON_CPU)
			behind_ns += result->bottlenecks.list.at[i].queued_ns;
	return 1 + or_zero(behind_ns / fmax(1, ledger->cpu_ns));
}

static void judge_causes(struct ledger *ledger, bool of_stalls)
{
	for_each_cause(cause) {
		if ((cause->reason != NULL) != of_stalls)
			continue;
		ledger->cause = cause;
		(cause->judge ?: of_stalls ? judge_stall : judge_waste)(ledger);
		withdraw(ledger);
	}
}

static void name_caller(const struct result *result, struct advice *advice)
{
	struct caller caller =
		leading_caller(result, advice->syscall ?: FAULT_CALL, advice->stall_ns > 0);

	if (caller.share < LEAST_CALLER_SHARE) {
		free(caller.name);
		return;
	}
	advice->caller = caller.name;
	advice->caller_share = caller.share;
}

/* A wait for a CPU is nobody's call. */
static bool is_about_calls(const char *kind)
{
	for_each_cause(cause)
		if (!strcmp(cause->kind, kind))
			return !cause->reason || reason_named(cause->reason) > REASON_THROTTLED;
	return false;
}

void advise(struct result *result)
{
	CLEANUP(ledger_free) struct ledger ledger = ledger_open(result);

	result_keep_advice(result, 0);
	/* A debugger's stops would pass for the cost of calls. */
	if (!result->debugger)
		judge_causes(&ledger, false);
	vec_sort(&result->advice, compare_savings);
	result_keep_advice(result, MAX_FINDINGS);
	vec_each(advice, &result->advice)
		advice->gain_ns = advice->saves_ns * leverage_of_cpu(&ledger);
	judge_causes(&ledger, true);
	vec_sort(&result->advice, compare_gains);
	vec_each(advice, &result->advice)
		if (is_about_calls(advice->kind))
			name_caller(result, advice);
}
