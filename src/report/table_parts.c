#include "report/table_parts.h"

#include "model/numbers.h"
#include "report/paragraph.h"
#include "report/table_grid.h"

#define LARGE_SHARE 0.03 /* of all `op` */
#define LISTED_ROWS 6
#define PARTS_OF_ALL 8
#define PARTS_OF_A_ROW 4
#define LEAST_SHARE 0.01

static void list_parts(struct paragraph *line, const part_list *parts, double op_ns, size_t most)
{
	size_t listed = 0;

	vec_each(entry, parts)
		if (entry->part != PART_OTHER && entry->sum_ns >= LEAST_SHARE * op_ns &&
		    listed++ < most)
			paragraph_item(line, "%s %s", part_names[entry->part],
				       number_whole_percent(entry->sum_ns / op_ns).text);
}

void print_row_parts(FILE *out, const struct row *row)
{
	AUTO_FREE char *label = NULL;
	struct paragraph line = grid_begin_items(out, row, &label);
	double op_ns = row->sum_ns[COL_OP];
	double other_ns = parts_find(&row->op_parts, PART_OTHER).sum_ns;

	list_parts(&line, &row->op_parts, op_ns, PARTS_OF_A_ROW);
	if (other_ns >= LEAST_SHARE * op_ns)
		paragraph_item(&line, "other %s", number_whole_percent(other_ns / op_ns).text);
	paragraph_end(&line);
}

static void print_whole(FILE *out, const struct result *result, const part_list *parts,
			double op_ns)
{
	struct paragraph line = paragraph_begin(out, "  all calls", ITEMS_INDENT);
	double share = op_ns / result_untraced_cpu_ns(result), unplaced_ns = op_ns;

	fprintf(out, "\nop is %s", number_duration(op_ns).text);
	if (isfinite(share))
		fprintf(out, ", or %s of the CPU time", number_percent(fmin(1, share)).text);
	fputs(". By subsystem:\n", out);
	list_parts(&line, parts, op_ns, PARTS_OF_ALL);
	paragraph_item(&line, "other %s",
		       number_percent(parts_find(parts, PART_OTHER).sum_ns / op_ns).text);
	vec_each(entry, parts)
		unplaced_ns -= entry->sum_ns;
	if (unplaced_ns >= LEAST_SHARE * op_ns)
		paragraph_item(&line, "%s in rows with too few samples",
			       number_whole_percent(unplaced_ns / op_ns).text);
	paragraph_end(&line);
}

void print_op_parts(FILE *out, const struct result *result, size_t shown)
{
	part_list parts = result_op_parts(result);
	double op_ns = result_op_ns(result);
	size_t listed = 0;

	if (parts.len && op_ns > 0)
		print_whole(out, result, &parts, op_ns);
	vec_free(&parts);
	for (const struct row *row = result->rows.at; row < result->rows.at + shown; row++)
		if (row->op_parts.len && row->sum_ns[COL_OP] > LARGE_SHARE * op_ns &&
		    listed++ < LISTED_ROWS)
			print_row_parts(out, row);
}
