/* `diff`: what changed between two saved results. */
#include <errno.h>
#include <string.h>

#include "analysis/diff.h"
#include "cli/command.h"
#include "cli/status.h"
#include "store/load.h"

#define USUAL_LINES 40

static void pass_on_notes(struct sheet *sheet, const char *which, const struct result *result)
{
	AUTO_FREE char *prefix = xasprintf("In the %s run: ", which);

	report_pass_on_notes(sheet, prefix, result);
	if (result->lost)
		sheet_note(sheet, "The %s run lost %llu events.", which,
			   (unsigned long long)result->lost);
}

static int compare(const struct options *options, struct sheet *sheet, struct error *err)
{
	CLEANUP(result_free) struct result before = { 0 };
	CLEANUP(result_free) struct result after = { 0 };
	int code = store_load(options->operands.at[0], &before, err);

	code = code ?: store_load(options->operands.at[1], &after, err);
	if (code)
		return code;
	vec_sort(&before.rows, row_compare_keys);
	vec_sort(&after.rows, row_compare_keys);

	bool fails = diff_results(&before, &after, &options->diff, sheet);

	pass_on_notes(sheet, "old", &before);
	pass_on_notes(sheet, "new", &after);
	return fails ? STATUS_DIFFERENT : STATUS_OK;
}

static int set_gate(struct options *options, const char *value, struct error *err)
{
	char *end;

	options->diff.gated = true;
	options->diff.fail_above = strtod(value, &end);
	if (end == value || end != value + strspn(value, "0123456789.") ||
	    (*end && strcmp(end, "%")))
		return fail(err, -EINVAL, "--fail-above needs a percentage, such as 25, not '%s'",
			    value);
	return 0;
}

static int default_lines(struct options *options, struct error *err UNUSED)
{
	options->top = options->top ?: USUAL_LINES;
	return 0;
}

static const struct option_group diff_options = {
	.title = "Comparison",
	OPTIONS({ 0, "fail-above", "PERCENT", "exit 1 if the calls' CPU time grew by more",
		  .set = set_gate },
		{ 0, "per", "UNIT", "judge that per run (the default), call or second",
		  CHOICE(diff.per, diff_unit_names) },
		{ 'T', NULL, "N", "only the first N lines of a table (40)", TOP_ROWS }),
	.operands = 2,
	.operand_names = "OLD.json and NEW.json",
	.finish = default_lines,
};

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two saved results",
	.usage = "diff [options] OLD.json NEW.json",
	.about = "Shows how each call's count, CPU time and columns changed, and marks what is\n"
		 "beyond the error of both runs. It needs no privileges.\n",
	.epilogue =
		"Example:\n  syscall-split diff main.json branch.json --fail-above 25\n\n"
		"Exit status: 0; 1 if --fail-above is exceeded; 2 for wrong usage; 125 for a\nfile that cannot be read.\n",
	.groups = GROUPS(&diff_options, &sheet_output_options, &general_options),
	.fill = compare,
};
