/* Only `top` sets a locale, and only for characters, so numbers are read and written the same way
 * everywhere. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/status.h"
#include "system/host/descriptors.h"
#include "system/http/listener.h"
#include "system/reader/shared.h"
#include "version.h"

static const struct command *const commands[] = {
	&trace_command, &top_command,	&flame_command,	 &stat_command,	  &report_command,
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

static void name_subcommands(const char *word, struct error *err)
{
	const char *names[ARRAY_SIZE(commands)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i]->name)
			names[count++] = commands[i]->name;

	AUTO_FREE char *list = list_choices(names, count);

	fail(err, -EINVAL, "'%s' is not a subcommand (%s); a command to run goes after --", word,
	     list);
}

/* The parser sees only one command's options, so a better message can often be given here. */
static void explain_stray(const struct command *command, const char *word, bool is_first,
			  struct error *err)
{
	if (command->name) {
		if (word[0] == '-')
			fail(err, -EINVAL, "unknown option '%s' for %s; see %s --help", word,
			     command->name, command->name);
	} else if (find_command(word)->name) {
		fail(err, -EINVAL,
		     "the subcommand '%s' must come first; a command to run goes after --", word);
	} else if (positive_int(word)) {
		fail(err, -EINVAL,
		     "unexpected argument '%s'; processes are given as -p PID[,PID], or in quotes",
		     word);
	} else if (is_first && word[0] != '-') {
		name_subcommands(word, err);
	}
}

/*
 * A file of ours would take the number of a closed stream, and then get our messages. What stands
 * in for the stream can be neither read nor written, and a launched command finds it closed.
 */
static void hold_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	const struct command *command = find_command(argc > 1 ? argv[1] : NULL);
	int skipped = command->name ? 1 : 0;
	CLEANUP(options_free) struct options options = { 0 };
	struct error err;

	if (argc == 2 && !strcmp(argv[1], READER_ARGUMENT))
		return reader_serve();
	if (argc == 2 && !strcmp(argv[1], SERVER_ARGUMENT))
		return server_serve();
	descriptors_raise_limit();
	hold_closed_streams();
	if (options_parse(&options, command->groups, argc - skipped, argv + skipped, &err)) {
		if (options.stray)
			explain_stray(command, options.stray, options.stray == argv[1], &err);
		return complain(STATUS_USAGE, &err);
	}

	if (options.help) {
		print_help(command);
	} else if (options.version) {
		puts("syscall-split " VERSION);
	} else {
		vec_each(warning, &options.warnings)
			print_message(*warning);
		return command->fill ? publish_filled_sheet(&options, command->fill)
				     : command->run(&options);
	}

	if (fflush(stdout) && errno != EPIPE) {
		fail_errno(&err, -errno, "cannot write standard output");
		return complain(STATUS_FAILED, &err);
	}
	return STATUS_OK;
}
