/* setlocale() is never called, so numbers are read and written the same way everywhere. */
#include <errno.h>
#include <string.h>

#include "cli/command.h"
#include "cli/status.h"
#include "version.h"

static const struct command *const commands[] = {
	&trace_command, &flame_command, &stat_command,	 &report_command,
	&diff_command,	&bench_command, &verify_command, &doctor_command,
};

static const struct command *find_command(const char *word)
{
	for (size_t i = 0; word && i < ARRAY_SIZE(commands); i++) {
		if (commands[i]->name && strcmp(commands[i]->name, word) == 0)
			return commands[i];
	}
	return &trace_command;
}

static void print_help(const struct command *command)
{
	printf("Usage: syscall-split %s\n\n%s", command->usage, command->about);
	options_print_help(stdout, command->groups);
	if (!command->name) {
		printf("\nSubcommands, each with its own --help:\n");
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
			if (commands[i]->name)
				printf("  %-20s %s\n", commands[i]->name, commands[i]->summary);
	}
	printf("\n%s", command->epilogue);
}

int main(int argc, char **argv)
{
	const struct command *command = find_command(argc > 1 ? argv[1] : NULL);
	int skipped = command->name ? 1 : 0;
	CLEANUP(options_free) struct options options = { 0 };
	struct error err;

	if (options_parse(&options, command->groups, argc - skipped, argv + skipped, &err))
		return complain(STATUS_USAGE, &err);

	if (options.help) {
		print_help(command);
	} else if (options.version) {
		puts("syscall-split " VERSION);
	} else {
		return command->run(&options);
	}

	if (fflush(stdout) && errno != EPIPE) {
		fail_errno(&err, -errno, "cannot write standard output");
		return complain(STATUS_FAILED, &err);
	}
	return STATUS_OK;
}
