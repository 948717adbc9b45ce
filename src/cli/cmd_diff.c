/* `diff`: what changed between saved results. */
#include <errno.h>
#include <string.h>

#include "analysis/diff.h"
#include "cli/command.h"
#include "cli/status.h"
#include "model/changes.h"
#include "store/load.h"

#define USUAL_LINES 40
#define NAMED_CALL "call:"
#define WHOLE_SHARE 0.99
#define LEAST_UNITS 1e-6
#define MOST_UNITS 1e18

typedef VEC(struct result) result_list;

static void results_free(result_list *results)
{
	vec_each(result, results)
		result_free(result);
	vec_free(results);
}

static void pass_on_notes(struct sheet *sheet, const char *which, const struct result *result)
{
	AUTO_FREE char *prefix = xasprintf("In the %s run: ", which);
	double shown = result_as_run(result).cpu_ns / result->cpu_ns[CPU_SYSCALLS];

	report_pass_on_notes(sheet, prefix, result);
	/* A result does not say which calls -e chose, but its total holds the others too. */
	if (shown < WHOLE_SHARE)
		sheet_note(sheet, "%ssome calls have no rows, as under -e, and are not compared.",
			   prefix);
	if (result->lost)
		sheet_note(sheet, "The %s run lost %llu events.", which,
			   (unsigned long long)result->lost);
}

static int load(const char *path, const struct diff_request *request, struct result *result,
		struct error *err)
{
	const char *name = file_name(path);
	int code = store_load(path, result, err);

	if (code == STORE_CUT && request->gated &&
	    (request->per == PER_RUN || request->per == PER_GIVEN_UNIT))
		return fail(
			err, -EINVAL,
			"%s is cut short, so the gate would judge part of a run; trace again, or give --per second or call:NAME",
			name);
	code = warn_if_positive(code, err);
	if (code)
		return code;
	if (request->gated && gate_lack(result))
		return fail(err, -EINVAL,
			    "%s has no %s, so the gate has nothing to judge; check what was traced",
			    name, gate_lack(result));
	return 0;
}

static int compare(const struct options *options, struct sheet *sheet, struct error *err)
{
	CLEANUP(results_free) result_list results = { 0 };

	vec_each(path, &options->operands) {
		int code = load(*path, &options->diff, vec_push(&results), err);

		if (code)
			return code;
	}

	struct sides sides = { results.at, results.len, options->old_results ?: 1 };

	for (size_t i = 0; options->diff.per == PER_NAMED_CALL && i < results.len; i++)
		if (!gate_units(&sides, i, &options->diff).value)
			return fail(
				err, -EINVAL,
				"%s has no calls of %s to divide by; name one that each request makes",
				file_name(options->operands.at[i]), options->diff.call);

	struct verdict verdict = diff_results(&sides, &options->diff, sheet);

	for (size_t i = 0; i < results.len; i++)
		*vec_push(&sheet->changes->names[side_of(&sides, i)]) =
			xstrdup(file_name(options->operands.at[i]));
	for (size_t i = 0; i < results.len; i++)
		pass_on_notes(sheet, side_of(&sides, i) == SIDE_OLD ? "old" : "new",
			      &results.at[i]);
	/* A job that gates may never show the report. */
	if (verdict.needs_unit && options->diff.gated)
		print_message(
			"both sides kept a CPU busy, so the gate needs a unit of work: give --per call:NAME or --units OLD,NEW");
	return verdict.fails ? STATUS_DIFFERENT : STATUS_OK;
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

static int set_unit(struct options *options, const char *value, struct error *err)
{
	options->per_given = true;
	if (strncmp(value, NAMED_CALL, strlen(NAMED_CALL)) != 0) {
		int chosen = choose("--per", diff_unit_names, PER_NAMED_CALL + 1, value, err);

		options->diff.per = chosen < 0 ? PER_RUN : chosen;
		return chosen < 0 ? chosen : 0;
	}
	options->diff.per = PER_NAMED_CALL;
	options->diff.call = syscall_present_name(0, value + strlen(NAMED_CALL));
	if (!syscall_is_known(options->diff.call))
		return fail(err, -EINVAL,
			    "--per: unknown system call '%s'; syscalls(2) lists their names",
			    options->diff.call);
	return 0;
}

static int add_units(struct options *options, const char *item, struct error *err)
{
	char *end;
	double count = strtod(item, &end);

	if (*end || item[strspn(item, "0123456789.")] || count < LEAST_UNITS || count > MOST_UNITS)
		return fail(err, -EINVAL,
			    "--units needs counts above 0, such as 52000,48000, not '%s'", item);
	*vec_push(&options->diff.units) = count;
	return 0;
}

static int end_old_side(struct options *options, const char *value UNUSED, struct error *err)
{
	if (options->old_results || !options->operands.len)
		return fail(err, -EINVAL, "--vs goes once, between the old results and the new");
	options->old_results = options->operands.len;
	return 0;
}

static int check_comparison(struct options *options, struct error *err)
{
	size_t files = options->operands.len, counts = options->diff.units.len;

	if (options->old_results == files && files)
		return fail(err, -EINVAL, "give the new results after --vs");
	if (files < 2)
		return fail(err, -EINVAL, "give OLD.json and NEW.json; see --help");
	if (files > 2 && !options->old_results)
		return fail(err, -EINVAL, "%zu results; put --vs between the old ones and the new",
			    files);
	if (counts && options->per_given)
		return fail(err, -EINVAL, "two units; give only one of --per and --units");
	if (counts && counts != SIDE_COUNT && counts != files)
		return fail(
			err, -EINVAL,
			"--units needs a count for each side or for each of the %zu results, and has %zu",
			files, counts);
	if (counts)
		options->diff.per = PER_GIVEN_UNIT;
	options->top = options->top ?: USUAL_LINES;
	return spare_operands(options, err);
}

static const struct option_group diff_options = {
	.title = "Comparison",
	OPTIONS({ 0, "vs", NULL, "the results before it are old, and those after it new",
		  .set = end_old_side },
		{ 0, "fail-above", "PERCENT", "exit 1 if the calls' CPU time grew by more",
		  .set = set_gate },
		{ 0, "per", "UNIT", "compare per run (the default), call, second or call:NAME",
		  .set = set_unit },
		{ 0, "units", "OLD,NEW", "compare per unit of work, given each side's count",
		  .add = add_units },
		{ 'T', NULL, "N", "only the first N lines of a table (40)", TOP_ROWS }),
	.operands = SIZE_MAX,
	.finish = check_comparison,
};

const struct command diff_command = {
	.name = "diff",
	.summary = "compare saved results",
	.usage = "diff [options] OLD.json... [--vs] NEW.json...",
	.about = "Shows how each call's count, CPU time and columns changed, and marks what is\n"
		 "beyond the error. With repeats, from -r or from several results a side, that is\n"
		 "the spread between runs. It needs no privileges.\n",
	.epilogue =
		"Examples:\n  syscall-split diff main.json branch.json --fail-above 25\n"
		"  syscall-split diff old*.json --vs new*.json --per call:accept4\n\n"
		"Exit status: 0; 1 if --fail-above is exceeded; 2 for wrong usage; 125 for a\nfile that cannot be read, that lacks the call of --per, or that gives the gate\nnothing to judge.\n",
	.groups = GROUPS(&diff_options, &sheet_output_options, &general_options),
	.fill = compare,
};
