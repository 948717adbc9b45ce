/* `stat`: our split beside the real `perf stat`. */
#include <errno.h>

#include "check/stat.h"
#include "cli/command.h"
#include "cli/status.h"
#include "system/target/target.h"

static int compare(const struct options *options, struct sheet *sheet, struct error *err)
{
	unsigned int repeats = options->repeats ?: 1;

	if (options->request.target.kind == TARGET_COMMAND)
		fprintf(stderr,
			"The command will run %u times: untraced under perf stat, and traced, in turn.\n",
			2 * repeats);
	else
		fprintf(stderr,
			"Watching %u periods: untraced under perf stat, and traced, in turn.\n",
			2 * repeats);
	return stat_compare(&options->request, options->duration_ns, repeats, sheet, err);
}

/* perf runs first, and its complaint about a wrong target would hide the cause. */
static int run_stat(const struct options *options)
{
	const struct target_spec *spec = &options->request.target;
	struct target target;
	struct error err;
	int code;

	if (spec->kind == TARGET_COMMAND) {
		code = command_check(spec->command[0], &err);
		if (code)
			return complain(code == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN,
					&err);
	} else {
		code = target_open(&target, spec, &err);
		target_close(&target);
		if (code)
			return complain(STATUS_FAILED, &err);
	}
	return publish_filled_sheet(options, compare);
}

static int check_request(struct options *options, struct error *err)
{
	enum target_kind kind = options->request.target.kind;
	bool timed = options->duration_ns != UINT64_MAX;

	if (kind == TARGET_COMMAND && timed)
		return fail(err, -EINVAL, "stat runs a command to its end; leave -d out");
	if (kind != TARGET_COMMAND && !timed)
		return fail(err, -EINVAL,
			    "stat needs -d SECONDS, the length of each of its periods");
	if (grouping_keys(options->request.by))
		*vec_push(&options->warnings) = "--by does nothing: stat adds all rows up";
	return 0;
}

static const struct option_group stat_options = {
	.title = "Repeats",
	OPTIONS({ 'r', NULL, "N", "measure N times, and give the standard deviation",
		  NUMBER(repeats, "a number") }),
	.finish = check_request,
};

const struct command stat_command = {
	.name = "stat",
	.summary = "put the split beside the real perf stat",
	.usage = "stat [options] TARGET",
	.about =
		"Runs perf stat on the untraced target, then traces it, and shows both. A command\n"
		"runs twice. -p and -t need -d, and give rates.\n",
	.epilogue =
		"Example:\n  sudo syscall-split stat -r 3 -- find /usr -name nothing\n\n" TRACING_STATUS_HELP,
	.groups = GROUPS(&process_options, &tracing_options, &stat_options, &engine_options,
			 &sheet_output_options, &general_options),
	.run = run_stat,
};
