#include "analysis/advice/signs.h"

#include <string.h>

#include "analysis/advice/ledger.h"
#include "analysis/place.h"
#include "model/request.h"

#define FEWEST_SAMPLES 5 /* of a call under a cause's functions; fewer may be chance */

/* `tally` is NULL for a sign in no call. Figures are whole, as they will be once saved. */
static void add_sign(const struct evidence *evidence, const struct tally *tally, struct sign sign,
		     sign_list *signs)
{
	if (tally && (tally->is_request || !call_is_shown(&evidence->only_calls, tally->syscall)))
		return;
	if (tally)
		memcpy(sign.syscall, tally->syscall, sizeof(sign.syscall));
	sign.ns = round(sign.ns);
	if (sign.count > 0 || sign.ns > 0)
		signs_add(signs, &sign);
}

static bool passes(const struct stack *stack, const bool *functions)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (functions[stack->frames[i]])
			return true;
	return false;
}

static void add_function_signs(const struct evidence *evidence, const struct context *context,
			       const struct cause *cause, sign_list *signs)
{
	const struct stack_list *list = &evidence->samples.list;
	AUTO_FREE bool *named = xcalloc(list->functions.len + 1, sizeof(*named));
	AUTO_FREE enum frame_role *roles = NULL;
	CLEANUP(signs_free) sign_list found = { 0 };

	for (size_t i = 0; i < list->functions.len; i++) {
		char whole[FUNCTION_STEM_SIZE];

		named[i] =
			list->functions.at[i] &&
			names_match(cause->functions, function_stem(list->functions.at[i], whole));
	}
	vec_each(stack, &list->stacks) {
		const struct tally *tally =
			passes(stack, named) ? evidence_tally(evidence, stack->row) : NULL;

		if (!tally || stack->flags & STACK_IN_WINDOW ||
		    (cause->calls && !names_have(cause->calls, tally->syscall)))
			continue;
		roles = roles ?: frame_roles(list);
		if (place_stack(stack, roles, call_shape(evidence, tally)).part == CPU_SYSCALLS)
			add_sign(evidence, tally,
				 (struct sign){
					 (char *)cause->kind, .count = (double)stack->count,
					 .ns = or_zero(
						 sampled_ns(context,
							    stack->weight * context->target->unit)
							 .value) },
				 &found);
	}
	signs_rank(&found, 0);
	vec_each(sign, &found)
		if (sign->count >= FEWEST_SAMPLES)
			signs_add(signs, sign);
}

/* `exporter (in read)`, or NULL unless a task woke it. The caller frees it. */
static char *waker_name(const struct sleep_sum *sum)
{
	if (!sum->has_waker || sum->waker.by != WOKEN_BY_TASK)
		return NULL;
	return sum->waker.syscall[0] ? xasprintf("%s (in %s)", sum->waker.comm, sum->waker.syscall)
				     : xstrdup(sum->waker.comm);
}

/* The samples of a reason's sleeps share out what the result has for it. */
static void add_stall_signs(const struct evidence *evidence, struct result *result)
{
	CLEANUP(waits_free) struct waits whole = result_waits(result);
	double sampled[REASON_COUNT] = { 0 };

	vec_each(sum, &evidence->sleeps.sums) {
		const struct tally *tally = evidence_tally(evidence, sum->row);

		if (!tally || call_is_shown(&evidence->only_calls, tally->syscall))
			sampled[sum->reason] += sum->certain_ns + sum->drawn_ns;
	}
	vec_each(sum, &evidence->sleeps.sums) {
		if (!sum->awaited)
			continue;

		AUTO_FREE char *name = waker_name(sum);
		double share = (sum->certain_ns + sum->drawn_ns) / fmax(1, sampled[sum->reason]);

		add_sign(evidence, evidence_tally(evidence, sum->row),
			 (struct sign){ (char *)awaited_names[sum->awaited], .name = name,
					.is_outsider = name && !sum->waker.in_target,
					.ns = share *
					      or_zero(waits_find(&whole, sum->reason).sum_ns) },
			 &result->signs);
	}
}

void add_signs(const struct evidence *evidence, const struct context *context,
	       struct result *result)
{
	signs_add_all(&result->signs, &evidence->examples);
	signs_add_all(&result->signs, &evidence->quotas);
	for_each_cause(cause)
		if (cause->functions)
			add_function_signs(evidence, context, cause, &result->signs);
	add_stall_signs(evidence, result);
	vec_each(tally, &evidence->tallies)
		if (!evidence->windows.present && names_have(polling_calls, tally->syscall))
			add_sign(evidence, tally,
				 (struct sign){ SIGN_WOKEN_IN_VAIN, .count = tally->extra_waits },
				 &result->signs);
	signs_rank(&result->signs, LISTED_SIGN_NAMES);
}
