/* `report`: a saved result, in any format. */
#include <errno.h>

#include "cli/command.h"
#include "cli/status.h"
#include "store/load.h"

static int run_report(const struct options *options)
{
	CLEANUP(result_free) struct result result = { 0 };
	const char *path = options->operands.at[0];
	struct output *output = NULL;
	struct error err;
	int code = warn_if_positive(store_load(path, &result, &err), &err);

	if (!code && options->format->needs_stacks && !result.has_stacks)
		code = fail(&err, -EINVAL, "%s has no stacks: trace with --stacks",
			    file_name(path));
	if (!code && options->format->needs_slow && !result.slow.limits.most)
		code = fail(&err, -EINVAL,
			    "%s has no single calls: trace with --slowest or --slower-than",
			    file_name(path));
	code = code ?: publish_open(&output, options, &err);
	publish_ignore_signals();
	code = code ?: publish(output, &result, options, &err);
	output_close(output);
	return code ? complain(STATUS_FAILED, &err) : STATUS_OK;
}

static const struct option_group file_operand = { .operands = 1, .operand_names = "FILE.json" };

/* JSON loses nothing, so it may take the place of its source. */
static int check_output(struct options *options, struct error *err)
{
	return options->format == format_by_name("json") ? 0 : spare_operands(options, err);
}

static const struct option_group output_check = { .finish = check_output };

const struct command report_command = {
	.name = "report",
	.summary = "show a saved result in any format",
	.usage = "report [options] FILE.json",
	.about = "Shows a result that was saved as JSON; - is standard input. The intervals of -i\n"
		 "are added up. It needs no privileges.\n",
	.epilogue =
		"Example:\n  syscall-split report run.json -o run.html\n\n"
		"Exit status: 0; 2 for wrong usage; 125 for a file that cannot be read or shown.\n",
	.groups = GROUPS(&file_operand, &table_options, &output_options, &output_check,
			 &general_options),
	.run = run_report,
};
