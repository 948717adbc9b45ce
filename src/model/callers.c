#include "model/callers.h"

#include <string.h>

#define MOST_SHARE 0.5

static bool is_bracketed(const char *frame, const char *word)
{
	size_t length = strlen(word);

	return *frame == '[' && !strncmp(frame + 1, word, length) &&
	       !strcmp(frame + 1 + length, "]");
}

static const char *column_of(const char *frame)
{
	for (int column = 0; column < COL_TOTAL; column++)
		if (is_bracketed(frame, column_names[column]))
			return column_names[column];
	return NULL;
}

/* A program's function can have any name, so the column is the last frame that looks like one. */
struct split_stack stack_split(const struct flame_stack *stack)
{
	struct split_stack split = { xstrdup(stack->frames), .reason = REASON_COUNT };
	char *rest = split.text;
	size_t at;

	for (const char *frame; (frame = strsep(&rest, FRAME_END)) && rest;)
		*vec_push(&split.frames) = frame;
	for (at = split.frames.len; at > 1 && !split.column; at--)
		split.column = column_of(split.frames.at[at - 1]);
	if (split.column)
		split.call = split.frames.at[at - 1];
	if (split.column == column_names[COL_WAIT])
		split.reason = REASON_OTHER;
	for_each_reason(reason)
		if (split.column == column_names[COL_WAIT] && at + 1 < split.frames.len &&
		    is_bracketed(split.frames.at[at + 1], reason_names[reason]))
			split.reason = reason;
	return split;
}

void split_stack_free(struct split_stack *split)
{
	free(split->text);
	vec_free(&split->frames);
}

/* The kinds of time, by how much they tell of a stall. */
enum kind {
	KIND_CPU,
	KIND_WAIT,
	KIND_STALL
};

struct use {
	enum kind kind;
	char *caller; /* empty if it is not known */
	double ns;
};

static int compare_uses(const void *left, const void *right)
{
	const struct use *a = left, *b = right;

	return COMPARE(b->kind, a->kind) ?: strcmp(a->caller, b->caller);
}

/* Every thread that wakes waits for a CPU a little, so that says nothing of a call's own stalls. */
static enum kind kind_of(enum reason reason)
{
	if (reason == REASON_COUNT)
		return KIND_CPU;
	return reason > REASON_THROTTLED && reason_is_stall(reason) ? KIND_STALL : KIND_WAIT;
}

struct caller leading_caller(const struct result *result, const char *call, bool of_stalls)
{
	AUTO_FREE char *frame = xasprintf(FRAME_END "%s" FRAME_END "[", call);
	VEC(struct use) uses = { 0 };
	struct caller leader = { 0 };
	double all_ns = 0, own_ns = 0;

	vec_each(stack, &result->stacks) {
		if (!strstr(stack->frames, frame))
			continue;

		CLEANUP(split_stack_free) struct split_stack split = stack_split(stack);
		bool is_known = stack->caller && stack->caller < split.frames.len;

		if (split.call && !strcmp(split.call, call) &&
		    (of_stalls || !kind_of(split.reason)))
			*vec_push(&uses) = (struct use){
				kind_of(split.reason),
				xstrdup(is_known ? split.frames.at[stack->caller] : ""), stack->ns
			};
	}
	vec_sort(&uses, compare_uses);
	for (size_t i = 0; i < uses.len && uses.at[i].kind == uses.at->kind; i++) {
		own_ns = uses.at[i].ns +
			 (i && !compare_uses(&uses.at[i - 1], &uses.at[i]) ? own_ns : 0);
		all_ns += uses.at[i].ns;
		if (*uses.at[i].caller && own_ns > leader.share)
			leader = (struct caller){ uses.at[i].caller, own_ns };
	}
	leader = (struct caller){ xstrdup_or_null(leader.name), leader.share / fmax(1, all_ns) };
	vec_each(use, &uses)
		free(use->caller);
	vec_free(&uses);
	return leader;
}

char *bottleneck_caller(const struct result *result, const struct activity *root)
{
	struct caller caller = { 0 };

	/* A wait for a CPU is nobody's call. */
	if (root->reason == ON_CPU ? *root->syscall : !activity_is_runnable(root))
		caller = leading_caller(result, *root->syscall ? root->syscall : FAULT_CALL,
					root->reason != ON_CPU);
	if (caller.share > MOST_SHARE)
		return caller.name;
	free(caller.name);
	return NULL;
}
