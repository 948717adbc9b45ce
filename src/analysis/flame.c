#include "analysis/flame.h"

#include <string.h>

#include "analysis/place.h"
#include "model/request.h"
#include "model/stacks.h"

/* Stacks and sums read the clock a moment apart, so this share of a wait may be left over. */
#define CLOCK_SLACK 0.05

#define CALL_FRAMES "%s" FRAME_END "[%s]" FRAME_END

static char *frames_of(const struct stack_list *list, const enum frame_role *roles,
		       const struct stack *stack, const char *syscall, enum column column)
{
	char *frames;
	size_t size;
	FILE *out = xmemstream(&frames, &size);

	fprintf(out, "%s" CALL_FRAMES, stack->program ?: "[too many stacks]" FRAME_END, syscall,
		column_names[column]);
	for (size_t i = stack->program ? stack->depth : 0; i-- > 0;) {
		enum frame_role role = roles[stack->frames[i]];

		/* A stack that waits ends in our own program on sched_switch. */
		if (role != ROLE_TRACER && role != ROLE_UNNAMED && role != ROLE_THUNK)
			fprintf(out, "%s" FRAME_END, list->functions.at[stack->frames[i]]);
	}
	fclose(out);
	return frames;
}

struct call_wait {
	const char *syscall;
	double all_ns;
	double seen_ns;
};

typedef VEC(struct call_wait) call_waits;

static struct call_wait *wait_of(call_waits *waits, const char *syscall)
{
	vec_each(wait, waits)
		if (!strcmp(wait->syscall, syscall))
			return wait;
	*vec_push(waits) = (struct call_wait){ syscall };
	return &waits->at[waits->len - 1];
}

/* A call that was blocked before tracing began never showed its stack. */
static void add_unseen_waits(call_waits *waits, struct result *result)
{
	vec_each(row, &result->rows)
		wait_of(waits, row->syscall)->all_ns += row->sum_ns[COL_WAIT];
	vec_each(wait, waits)
		if (wait->all_ns - wait->seen_ns > CLOCK_SLACK * wait->all_ns)
			*vec_push(&result->stacks) = (struct flame_stack){
				xasprintf("[stack not seen]" FRAME_END CALL_FRAMES, wait->syscall,
					  column_names[COL_WAIT]),
				wait->all_ns - wait->seen_ns
			};
}

static void note_limit(struct result *result, enum note_kind kind, uint32_t limit)
{
	AUTO_FREE char *subject = xasprintf("%u", limit);

	note_add(&result->notes, kind, subject, 0);
}

static void note_cuts(const struct flame_evidence *flame, uint32_t flags, struct result *result)
{
	if (flags & STACK_CUT_WALK)
		note_limit(result,
			   flame->walk_limit < MAX_FRAMES ? NOTE_CUT_BY_SYSCTL : NOTE_CUT_WALK,
			   flame->walk_limit);
	if (flags & STACK_CUT_UNWINDING)
		note_limit(result, NOTE_CUT_UNWINDING, MAX_UNWOUND_FRAMES);
	if (flags & STACK_CUT_COPY)
		note_limit(result, NOTE_CUT_COPY, flame->copy_bytes >> 10);
}

void add_flame_stacks(const struct evidence *evidence, const struct context *context,
		      double entry_share, struct result *result)
{
	const struct stack_list *list = &evidence->flame.list;
	AUTO_FREE enum frame_role *roles = frame_roles(list);
	AUTO_FREE enum part *parts = frame_parts(list);
	double sample_ns =
		context->budget.sample_ns * context->budget.scale.value * context->target->unit;
	uint64_t stacks = 0, short_stacks = 0;
	call_waits waits = { 0 };
	uint32_t shown_flags = 0;

	vec_each(stack, &list->stacks) {
		const struct tally *tally = evidence_tally(evidence, stack->row);
		struct place place = place_stack(stack, roles, call_shape(evidence, tally));
		double ns = place.column == COL_WAIT
				    ? stack->wait_ns
				    : stack->weight * sample_ns *
					      (place.column == COL_ENTRY ? entry_share : 1);

		if (!tally || place.part != CPU_SYSCALLS)
			continue;
		stacks += stack->count;
		short_stacks += stack->flags & STACK_SHORT ? stack->count : 0;
		if (ns < 1 || !call_is_shown(&evidence->only_calls, tally->syscall))
			continue;
		*vec_push(&result->stacks) = (struct flame_stack){
			frames_of(list, roles, stack, tally->syscall, place.column), ns,
			place.column == COL_OP ? stack_part(stack, roles, parts) : PART_UNKNOWN
		};
		wait_of(&waits, tally->syscall)->seen_ns += stack->wait_ns;
		shown_flags |= stack->flags;
	}
	if (evidence->flame.has_waits)
		add_unseen_waits(&waits, result);
	vec_free(&waits);
	result_fold_stacks(result);
	result->has_stacks = true;
	if (evidence->flame.by_frame_pointers && 2 * short_stacks > stacks)
		note_add(&result->notes, NOTE_SHORT_STACKS, NULL, 0);
	note_cuts(&evidence->flame, shown_flags, result);
}
