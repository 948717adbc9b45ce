/* `flame`: a trace with stacks, as a flame graph. */
#include <unistd.h>

#include "cli/command.h"

static const char default_path[] = "flame.svg";

static int default_to_svg(struct options *options, struct error *err UNUSED)
{
	const struct format *by_name = format_for_path(options->output_path);

	options->request.stacks = true;
	if (!options->format)
		options->format =
			by_name == format_for_path(NULL) ? format_by_name("svg") : by_name;
	/* A terminal is no place for it, and nor is a command's standard error. */
	if (!options->output_path && options->format == format_by_name("svg") &&
	    (isatty(STDOUT_FILENO) || options->request.target.kind == TARGET_COMMAND))
		options->output_path = default_path;
	return 0;
}

static int run_flame(const struct options *options)
{
	if (options->output_path == default_path)
		fprintf(stderr, "The graph will be in %s.\n", default_path);
	return run_trace(options);
}

static const struct option_group defaults = { .finish = default_to_svg };

const struct command flame_command = {
	.name = "flame",
	.summary = "draw a flame graph of the time in system calls",
	.usage = "flame [options] TARGET",
	.about =
		"Draws stacks from the program's own code, through each call and its column, into\n"
		"the kernel. The SVG has zoom and search. Without -o it goes to standard output,\n"
		"or to flame.svg if that is a terminal or the target is a command.\n",
	.epilogue =
		"Examples:\n"
		"  sudo syscall-split flame -- find /usr -name '*.h'\n"
		"  sudo syscall-split flame --wait -p 1234 -d 10 -o server.folded\n\n" TRACING_STATUS_HELP,
	.groups = GROUPS(&target_options, &tracing_options, &repeat_options, &engine_options,
			 &defaults, &output_options, &slow_options, &stack_options,
			 &argument_options, &general_options),
	.run = run_flame,
};
