#include "analysis/changes.h"

#include <string.h>

#include "model/changes.h"

#define LEAST_SHARE 0.01 /* of the CPU time of all calls */
#define LEAST_DETAIL 0.1 /* of the largest change of its call */
#define MOST_DETAILS 5

typedef VEC(struct change_line) line_list; /* it does not own their texts */

struct block {
	line_list lines; /* a call's CPU time, and then its details */
	double weight_ns;
};

static double change_ns(const struct change_line *line)
{
	return fabs(line->new_ns - line->old_ns);
}

static int compare_lines(const void *left, const void *right)
{
	const struct change_line *a = left, *b = right;

	return COMPARE(a->is_detail, b->is_detail) ?: COMPARE(change_ns(b), change_ns(a)) ?: strcmp(a->figure, b->figure);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return COMPARE(b->weight_ns, a->weight_ns) ?: strcmp(a->lines.at->call, b->lines.at->call);
}

static bool is_part(int line)
{
	return line >= LINE_PARTS && line < LINE_REASONS;
}

static bool is_reason(int line)
{
	return line >= LINE_REASONS && line < LINE_CALLS;
}

/* An idle wait is no cost. A column that has parts would repeat them. */
static bool is_worth_a_detail(const struct compared_line *one, const struct compared_line *end)
{
	if (is_reason(one->line))
		return reason_is_stall(one->line - LINE_REASONS);
	return one->line != COL_WAIT &&
	       (one->line != COL_OP || one + 1 == end || !is_part(one[1].line));
}

/* The lines are one call's. Its columns are means, which its count turns into time per unit. */
static struct block block_of(const struct compared_line *first, const struct compared_line *end,
			     double least_ns)
{
	struct change_line whole = { first->call, "cpu time", .within_error = true };
	struct block block = { 0 };

	for (const struct compared_line *one = first; one < end; one++) {
		struct change_line line = { whole.call,
					    one->figure,
					    one->before * whole.old_calls,
					    one->after * whole.new_calls,
					    .is_detail = true,
					    .is_wait = is_reason(one->line) };

		if (one->line == LINE_CALLS) {
			whole.old_calls = one->before;
			whole.new_calls = one->after;
			continue;
		}
		if (one->line == LINE_OUTSIDE)
			line = (struct change_line){
				whole.call, one->figure,       one->before,
				one->after, .is_detail = true, .is_wait = true
			};
		if (one->line == LINE_CPU) {
			whole.old_ns = one->before;
			whole.new_ns = one->after;
			whole.error_percent = one->error_percent;
			line = whole;
		}
		line.error_percent = one->error_percent;
		if (!one->direction || change_ns(&line) < least_ns ||
		    (line.is_detail && !is_worth_a_detail(one, end)))
			continue;
		block.weight_ns = fmax(block.weight_ns, change_ns(&line));
		if (line.is_detail)
			*vec_push(&block.lines) = line;
		else
			whole.within_error = false;
	}
	if (block.weight_ns > 0)
		block.weight_ns = fmax(block.weight_ns, change_ns(&whole));
	*vec_push(&block.lines) = whole;
	vec_sort(&block.lines, compare_lines);
	while (block.lines.len > 1 &&
	       (block.lines.len > 1 + MOST_DETAILS ||
		change_ns(&block.lines.at[block.lines.len - 1]) < LEAST_DETAIL * block.weight_ns))
		block.lines.len--;
	return block;
}

static void add_lines(const compared_list *lines, struct changes *changes)
{
	const struct compared_line *next = lines->at, *end = next + lines->len;
	VEC(struct block) blocks = { 0 };
	double least_ns = 0;

	for (const struct compared_line *first = next; first < end; first = next) {
		while (next < end && next->row == first->row)
			next++;

		struct block block = block_of(first, next, least_ns);

		/* The first lines are those of all calls together. */
		if (first == lines->at) {
			least_ns =
				LEAST_SHARE * fmax(block.lines.at->old_ns, block.lines.at->new_ns);
			block.weight_ns = INFINITY;
		}
		changes->left_out += !block.weight_ns;
		*vec_push(&blocks) = block;
	}
	vec_sort(&blocks, compare_blocks);
	vec_each(block, &blocks) {
		for (size_t i = 0; block->weight_ns > 0 && i < block->lines.len; i++) {
			struct change_line *line = vec_push(&changes->lines);

			*line = block->lines.at[i];
			line->call = xstrdup(line->call);
			line->figure = xstrdup(line->figure);
		}
		vec_free(&block->lines);
	}
	vec_free(&blocks);
}

/* A stack is as wide as its mean over both sides, so that one which has gone still shows. */
static void add_stacks(const struct sides *sides, const struct diff_request *request,
		       struct result *flame)
{
	double units[SIDE_COUNT] = { 0 };

	for (size_t i = 0; i < sides->count; i++) {
		if (!sides->results[i].has_stacks)
			return;
		units[side_of(sides, i)] += gate_units(sides, i, request).value;
	}
	flame->has_stacks = units[SIDE_OLD] > 0 && units[SIDE_NEW] > 0;
	for (size_t i = 0; flame->has_stacks && i < sides->count; i++) {
		enum side side = side_of(sides, i);

		vec_each(stack, &sides->results[i].stacks) {
			double ns = stack->ns / units[side];

			*vec_push(&flame->stacks) =
				(struct flame_stack){ xstrdup(stack->frames), ns / 2, stack->part,
						      side == SIDE_OLD ? -ns : ns };
		}
	}
	result_fold_stacks(flame);
}

struct changes *find_changes(const struct sides *sides, const struct diff_request *request,
			     const compared_list *lines)
{
	struct changes *changes = xcalloc(1, sizeof(*changes));

	changes->unit = gate_unit_label(sides, request);
	add_lines(lines, changes);
	add_stacks(sides, request, &changes->flame);
	return changes;
}
