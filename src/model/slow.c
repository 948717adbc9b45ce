#include "model/slow.h"

#include <string.h>

const char *const slow_end_names[SLOW_END_COUNT] = {
	[END_RETURNED] = "returned",
	[END_EXITED] = "exited",
	[END_IN_PROGRESS] = "in_progress",
};

double slow_call_worth_ns(const struct slow_call *call, struct slow_limits limits)
{
	double busy_ns = call->total_ns - call->wait_ns + call->stall_ns;

	if (limits.least_ns)
		return call->total_ns;
	return 2 * busy_ns >= call->total_ns ? busy_ns : 0;
}

void slow_call_free(struct slow_call *call)
{
	group_free(&call->about);
	free(call->frames);
}

static int compare_identities(const struct slow_call *a, const struct slow_call *b)
{
	int order = COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->about.tid, b->about.tid);

	return order ?: strcmp(a->syscall, b->syscall);
}

/* Of two reports of one call, the later comes first. */
static int compare_off_cpu_sums(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	return compare_identities(a, b) ?: COMPARE(a->end, b->end) ?: COMPARE(b->total_ns, a->total_ns);
}

static int compare_worths(const void *left, const void *right, void *context)
{
	const struct slow_limits *limits = context;

	return COMPARE(slow_call_worth_ns(right, *limits), slow_call_worth_ns(left, *limits))
		       ?: compare_identities(left, right);
}

static int compare_totals(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	return COMPARE(b->total_ns, a->total_ns) ?: compare_identities(a, b);
}

static void drop_early_reports(struct slow_calls *slow)
{
	size_t kept = 0;

	vec_sort(&slow->calls, compare_off_cpu_sums);
	vec_each(call, &slow->calls) {
		/* Threads that our pid namespace cannot see all have the id 0. */
		if (kept && call->end == END_IN_PROGRESS && call->about.tid &&
		    !compare_identities(call, &slow->calls.at[kept - 1]))
			slow_call_free(call);
		else
			slow->calls.at[kept++] = *call;
	}
	slow->calls.len = kept;
}

void slow_calls_trim(struct slow_calls *slow)
{
	drop_early_reports(slow);
	if (slow->calls.len > slow->limits.most)
		qsort_r(slow->calls.at, slow->calls.len, sizeof(struct slow_call), compare_worths,
			&slow->limits);
	while (slow->calls.len > slow->limits.most) {
		struct slow_call *call = &slow->calls.at[--slow->calls.len];

		/* One in progress will be counted when it ends. */
		slow->left_out += slow->limits.least_ns && call->end != END_IN_PROGRESS;
		slow_call_free(call);
	}
	vec_sort(&slow->calls, compare_totals);
}

void slow_calls_add(struct slow_calls *slow, const struct slow_calls *more, int64_t later_ns)
{
	if (!slow->limits.most)
		slow->limits = more->limits;
	slow->left_out += more->left_out;
	vec_each(call, &more->calls) {
		struct slow_call *copy = vec_push(&slow->calls);

		*copy = *call;
		group_copy(&copy->about, &call->about);
		copy->frames = xstrdup_or_null(call->frames);
		if (__builtin_add_overflow(call->start_ns, later_ns, &copy->start_ns))
			copy->start_ns = call->start_ns;
	}
	slow_calls_trim(slow);
}

void slow_calls_free(struct slow_calls *slow)
{
	vec_each(call, &slow->calls)
		slow_call_free(call);
	vec_free(&slow->calls);
	*slow = (struct slow_calls){ 0 };
}
