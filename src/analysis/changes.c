#include "analysis/changes.h"

#include <string.h>

#include "model/changes.h"

#define LEAST_SHARE 0.01 /* of the CPU time of all calls */
#define LEAST_DETAIL 0.1 /* of the largest change of its call */
#define MOST_DETAILS 5

/* A sheet's row ends with these four cells, for each unit of work. */
enum {
	CELL_OLD,
	CELL_NEW,
	CELL_PERCENT,
	CELL_VERDICT,
	CELL_COUNT
};

typedef VEC(struct change_line) line_list; /* their texts are the sheet's */

struct block {
	line_list lines; /* a call's CPU time, and then its details */
	double weight_ns;
};

static struct cell last_cell(const struct sheet_row *row, size_t which)
{
	return sheet_cell(row, row->cells.len - CELL_COUNT + which);
}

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

/* An idle wait is no cost. A column that has parts would repeat them. */
static bool is_worth_a_detail(const struct sheet_row *row, const struct sheet_row *end)
{
	const char *figure = sheet_cell(row, 1).text, *reason = strchr(figure, ' ');

	if (!strncmp(figure, "wait", strlen("wait")))
		return reason && reason_is_stall(reason_named(reason + 1));
	return strcmp(figure, "op") != 0 || row + 1 == end ||
	       strncmp(sheet_cell(row + 1, 1).text, "op:", strlen("op:")) != 0;
}

/* The rows are one call's lines. Its columns are means, which its count turns into time a unit. */
static struct block block_of(const struct sheet_row *rows, const struct sheet_row *end,
			     double least_ns)
{
	struct change_line whole = { sheet_cell(rows, 0).text, "cpu time", .within_error = true };
	struct block block = { 0 };

	for (const struct sheet_row *row = rows; row < end; row++) {
		char *figure = sheet_cell(row, 1).text;
		double before = or_zero(last_cell(row, CELL_OLD).number),
		       after = or_zero(last_cell(row, CELL_NEW).number);
		struct change_line line = { whole.call,
					    figure,
					    before * whole.old_calls,
					    after * whole.new_calls,
					    .is_detail = true,
					    .is_wait = !strncmp(figure, "wait", strlen("wait")) };

		if (!strcmp(figure, "calls")) {
			whole.old_calls = before;
			whole.new_calls = after;
			continue;
		}
		if (!strcmp(figure, whole.figure)) {
			whole.old_ns = before;
			whole.new_ns = after;
			line = whole;
		}
		if (!last_cell(row, CELL_VERDICT).text || change_ns(&line) < least_ns ||
		    (line.is_detail && !is_worth_a_detail(row, end)))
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

static void add_lines(const struct sheet *sheet, struct changes *changes)
{
	const struct sheet_row *row = sheet->rows.at, *end = row + sheet->rows.len;
	VEC(struct block) blocks = { 0 };
	double least_ns = 0;

	for (const struct sheet_row *first = row; first < end; first = row) {
		while (row < end && !strcmp(sheet_cell(row, 0).text, sheet_cell(first, 0).text))
			row++;
		struct block block = block_of(first, row, least_ns);

		/* The first lines are those of all calls together. */
		if (first == sheet->rows.at) {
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

void find_changes(const struct sides *sides, const struct diff_request *request,
		  struct sheet *sheet)
{
	sheet->changes = xcalloc(1, sizeof(*sheet->changes));
	sheet->changes->unit = gate_unit_label(sides, request);
	add_lines(sheet, sheet->changes);
	add_stacks(sides, request, &sheet->changes->flame);
}
