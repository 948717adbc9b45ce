#include "analysis/flame.h"

#include <string.h>

#include "analysis/place.h"
#include "model/request.h"
#include "model/stacks.h"

/* Stacks and sums read the clock a moment apart, so this share of a wait may be left over. */
#define CLOCK_SLACK 0.05

#define NOTABLE_CUT_SHARE 0.01 /* of the graph, for stacks that one limit has cut */
#define FLAG_BITS 32

static const struct stack unseen = { .program = "[stack not seen]" FRAME_END };

/* `reason` may be NULL. The kernel's frames follow unless `roles` is NULL. */
static char *frames_of(const struct stack_list *list, const enum frame_role *roles,
		       const struct stack *stack, const char *syscall, enum column column,
		       const char *reason)
{
	char *frames;
	size_t size;
	FILE *out = xmemstream(&frames, &size);

	fprintf(out, "%s%s" FRAME_END "[%s]" FRAME_END,
		stack->program ?: "[too many stacks]" FRAME_END, syscall, column_names[column]);
	if (reason)
		fprintf(out, "[%s]" FRAME_END, reason);
	for (size_t i = stack->program && roles ? stack->depth : 0; i-- > 0;) {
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
	double all_ns[REASON_COUNT];
	double seen_ns[REASON_COUNT];
};

struct queued_sleeps {
	const struct activity *activity;
	double share; /* of the sleeps of such threads in that call */
};

struct wait_drawing {
	const struct flame_evidence *flame;
	struct result *result;
	struct sleep_signs *signs; /* of each function */
	VEC(struct call_wait) calls;
	VEC(struct queued_sleeps) queues;
};

static struct call_wait *wait_of(struct wait_drawing *self, const char *syscall)
{
	vec_each(wait, &self->calls)
		if (!strcmp(wait->syscall, syscall))
			return wait;
	*vec_push(&self->calls) = (struct call_wait){ syscall };
	return &self->calls.at[self->calls.len - 1];
}

/* How long the threads of a queue's name slept in its call, in all. */
static double queue_sleep_ns(const struct evidence *evidence, const struct activity *queue)
{
	double ns = 0;

	vec_each(stack, &evidence->flame.list.stacks) {
		const struct tally *tally = evidence_tally(evidence, stack->row);

		if (tally && stack->program && !strcmp(tally->syscall, queue->syscall) &&
		    !comm_compare_stems(stack->comm, queue->comm))
			ns += stack->wait_ns - stack->runq_ns;
	}
	return ns;
}

static void find_queues(struct wait_drawing *self, const struct evidence *evidence)
{
	const struct bottlenecks *all = &self->result->bottlenecks;

	for (size_t i = 0; i < bottlenecks_worth_telling(all); i++)
		vec_each(queue, &all->list.at[i].chain)
			if (!reason_is_stall(queue->activity.reason))
				*vec_push(&self->queues) = (struct queued_sleeps){
					&queue->activity,
					queue->queued_ns /
						fmax(1, queue_sleep_ns(evidence, &queue->activity))
				};
}

/* Of a stack's sleeps for events, the share that was behind a bottleneck. */
static double queued_share(const struct wait_drawing *self, const struct stack *stack,
			   const char *syscall)
{
	double share = 0;

	vec_each(queue, &self->queues)
		if (stack->program && !strcmp(queue->activity->syscall, syscall) &&
		    !comm_compare_stems(stack->comm, queue->activity->comm))
			share += queue->share;
	return fmin(1, share);
}

static void draw_wait(struct wait_drawing *self, const enum frame_role *roles,
		      const struct stack *stack, const char *syscall, enum reason reason, double ns)
{
	bool is_left_out = self->flame->only_stalls && !reason_is_stall(reason);

	ns *= is_left_out ? queued_share(self, stack, syscall) : 1;
	if (ns < 1)
		return;
	*vec_push(&self->result->stacks) =
		(struct flame_stack){ frames_of(&self->flame->list, roles, stack, syscall, COL_WAIT,
						reason_names[reason]),
				      ns, .caller = stack->caller };
	wait_of(self, syscall)->seen_ns[reason] += ns;
}

/* The kernel's frames say why it slept, and nothing of the time as runnable that followed. */
static void draw_waits(struct wait_drawing *self, const enum frame_role *roles,
		       const struct stack *stack, const struct tally *tally, const char *syscall)
{
	double idle_exit_share =
		tally ? tally_idle_exit_ns(tally) / fmax(1, tally->runq_ns - tally->throttled_ns)
		      : 0;
	struct sleep_signs signs = NO_SLEEP_SIGNS;

	for (const uint32_t *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
		sleep_signs_add(&signs, self->signs[*frame]);
	draw_wait(self, roles, stack, syscall, sleep_reason(signs, stack->flags),
		  stack->wait_ns - stack->runq_ns);
	draw_wait(self, NULL, stack, syscall, REASON_CPU,
		  (stack->runq_ns - stack->throttled_ns) * (1 - idle_exit_share));
	draw_wait(self, NULL, stack, syscall, REASON_THROTTLED, stack->throttled_ns);
}

/* A call that was blocked before tracing began never showed its stack. */
static void draw_unseen_waits(struct wait_drawing *self)
{
	vec_each(row, &self->result->rows)
		for_each_reason(reason)
			wait_of(self, row->syscall)->all_ns[reason] +=
				or_zero(waits_find(&row->waits, reason).sum_ns);
	vec_each(wait, &self->calls) {
		double all_ns = 0, seen_ns = 0, lacking_ns = 0;

		for_each_reason(reason) {
			if (self->flame->only_stalls && !reason_is_stall(reason))
				continue;
			all_ns += wait->all_ns[reason];
			seen_ns += wait->seen_ns[reason];
			lacking_ns += fmax(0, wait->all_ns[reason] - wait->seen_ns[reason]);
		}
		if (all_ns - seen_ns <= CLOCK_SLACK * all_ns)
			continue;
		for_each_reason(reason)
			draw_wait(self, NULL, &unseen, wait->syscall, reason,
				  (wait->all_ns[reason] - wait->seen_ns[reason]) *
					  (all_ns - seen_ns) / lacking_ns);
	}
}

/* No sample meets a CPU that is leaving its idle state, as the thread is not on it yet. */
static void draw_idle_exits(const struct evidence *evidence, struct result *result)
{
	vec_each(tally, &evidence->tallies)
		if (tally_idle_exit_ns(tally) >= 1 &&
		    call_is_shown(&evidence->only_calls, tally->syscall))
			*vec_push(&result->stacks) =
				(struct flame_stack){ frames_of(NULL, NULL, &unseen, tally->syscall,
								COL_OP, "leaving idle"),
						      tally_idle_exit_ns(tally), PART_SCHEDULER };
}

/* The call that a stack is drawn under, or what stands in its place. NULL if it is not drawn. */
static const char *name_of(const struct stack *stack, const enum frame_role *roles,
			   struct place place, const struct tally *tally)
{
	if (place.part == CPU_FAULTS)
		return FAULT_CALL;
	if (stack->row != ROW_OUTSIDE)
		return tally && place.part == CPU_SYSCALLS ? tally->syscall : NULL;
	/* Only a sleep is the fault's, and the frames of a thread that was preempted tell nothing.
	 */
	for (uint32_t i = 0; stack->wait_ns > stack->runq_ns && i < stack->depth; i++)
		if (roles[stack->frames[i]] == ROLE_FAULT && !(stack->flags & STACK_STOPPED))
			return FAULT_CALL;
	return NO_CALL;
}

static void note_limit(struct result *result, enum note_kind kind, uint32_t limit)
{
	AUTO_FREE char *subject = xasprintf("%u", limit);

	note_add(&result->notes, kind, subject, 0);
}

static void note_cuts(const struct flame_evidence *flame, const double flagged_ns[FLAG_BITS],
		      double shown_ns, struct result *result)
{
	uint32_t flags = 0;

	for (int bit = 0; bit < FLAG_BITS; bit++)
		flags |= (uint32_t)(flagged_ns[bit] > NOTABLE_CUT_SHARE * shown_ns) << bit;
	if (flags & STACK_CUT_WALK)
		note_limit(result,
			   flame->walk_limit < MAX_FRAMES ? NOTE_CUT_BY_SYSCTL : NOTE_CUT_WALK,
			   flame->walk_limit);
	if (flags & STACK_CUT_UNWINDING)
		note_limit(result, NOTE_CUT_UNWINDING, MAX_UNWOUND_FRAMES);
	if (flags & STACK_CUT_COPY)
		note_limit(result, NOTE_CUT_COPY, flame->copy_bytes >> 10);
	if (flags & STACK_CUT_RULES)
		note_add(&result->notes, NOTE_CUT_RULES, NULL, 0);
	if (flags & STACK_NOT_COPIED)
		note_add(&result->notes, NOTE_NOT_COPIED, NULL, 0);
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
	AUTO_FREE struct sleep_signs *signs = xcalloc(list->functions.len, sizeof(*signs));
	struct wait_drawing waits = { &evidence->flame, result, signs };
	double shown_ns = 0, flagged_ns[FLAG_BITS] = { 0 };

	for (size_t i = 0; evidence->flame.has_waits && i < list->functions.len; i++)
		signs[i] = sleep_signs_of(list->functions.at[i]);
	if (evidence->flame.only_stalls)
		find_queues(&waits, evidence);
	vec_each(stack, &list->stacks) {
		const struct tally *tally = evidence_tally(evidence, stack->row);
		struct place place = place_stack(stack, roles, call_shape(evidence, tally));
		double ns = place.column == COL_WAIT
				    ? stack->wait_ns
				    : stack->weight * sample_ns *
					      (place.column == COL_ENTRY ? entry_share : 1);

		if (place.part == CPU_IO_WORKERS && ns >= 1 &&
		    call_is_shown(&evidence->only_calls, RING_CALL))
			*vec_push(&result->stacks) =
				(struct flame_stack){ frames_of(list, roles, stack, "io_uring",
								COL_OP, NULL),
						      ns, stack_part(stack, roles, parts) };

		const char *name = name_of(stack, roles, place, tally);

		if (!name)
			continue;
		stacks += stack->count;
		short_stacks += stack->flags & STACK_SHORT ? stack->count : 0;
		if (ns < 1 || !call_is_shown(&evidence->only_calls, name))
			continue;
		if (place.part == CPU_FAULTS)
			place.column = COL_OP;
		if (place.column == COL_WAIT)
			draw_waits(&waits, roles, stack, tally, name);
		else
			*vec_push(&result->stacks) = (struct flame_stack){
				frames_of(list, roles, stack, name, place.column, NULL), ns,
				place.column == COL_OP ? stack_part(stack, roles, parts)
						       : PART_UNKNOWN,
				.caller = stack->caller
			};
		shown_ns += ns;
		for (int bit = 0; bit < FLAG_BITS; bit++)
			flagged_ns[bit] += stack->flags >> bit & 1 ? ns : 0;
	}
	draw_idle_exits(evidence, result);
	if (evidence->flame.has_waits)
		draw_unseen_waits(&waits);
	vec_free(&waits.calls);
	vec_free(&waits.queues);
	result_fold_stacks(result);
	result->has_stacks = true;
	if (evidence->flame.by_frame_pointers && 2 * short_stacks > stacks)
		note_add(&result->notes, NOTE_SHORT_STACKS, NULL, 0);
	note_cuts(&evidence->flame, flagged_ns, shown_ns, result);
}
