#include "fixtures.h"

#include <errno.h>

#include "cli/options.h"

#define MAX_WORDS 16

static const struct option_group *const groups[] = {
	&target_options, &tracing_options, &table_options, &output_options, &general_options, NULL,
};

struct parsed {
	char line[128];
	char *argv[MAX_WORDS];
	struct options options;
	struct error err;
};

static void parsed_free(struct parsed *parsed)
{
	options_free(&parsed->options);
}

static int parse(struct parsed *parsed, const char *line)
{
	int argc = 0;

	parsed_free(parsed);
	snprintf(parsed->line, sizeof(parsed->line), "syscall-split%s%s", *line ? " " : "", line);
	for (char *rest = parsed->line; rest;)
		parsed->argv[argc++] = strsep(&rest, " ");
	parsed->argv[argc] = NULL;
	return options_parse(&parsed->options, groups, argc, parsed->argv, &parsed->err);
}

static void a_target_alone_gets_the_defaults(void **state UNUSED)
{
	CLEANUP(parsed_free) struct parsed parsed = { 0 };
	const struct options *options = &parsed.options;

	assert_int_equal(parse(&parsed, "-t 7"), 0);
	assert_int_equal(options->request.target.kind, TARGET_THREAD);
	assert_int_equal(options->request.target.ids.at[0], 7);
	assert_false(options->request.target.no_children || options->request.verbose);
	assert_int_equal(options->duration_ns, UINT64_MAX);
	assert_int_equal(options->top, 0);
	assert_int_equal(options->sort, SORT_CPU);
	assert_string_equal(options->format->name, "table");
	assert_null(options->output_path);
}

static void every_option_is_stored(void **state UNUSED)
{
	CLEANUP(parsed_free) struct parsed parsed = { 0 };
	const struct options *options = &parsed.options;

	assert_int_equal(parse(&parsed, "-p 5,6 -p5 -d 0.3 -e read,socketcall -T 4 --sort=wait "
					"--no-children --verbose"),
			 0);
	assert_int_equal(options->request.target.kind, TARGET_PROCESSES);
	assert_int_equal(options->request.target.ids.len, 2);
	assert_int_equal(options->request.target.ids.at[1], 6);
	assert_int_equal(options->duration_ns, 300000000);
	assert_int_equal(options->request.only_calls.len, 2);
	assert_string_equal(options->request.only_calls.at[1], "socketcall");
	assert_int_equal(options->top, 4);
	assert_int_equal(options->sort, SORT_WAIT);
	assert_true(options->request.target.no_children && options->request.verbose);
}

static void a_command_keeps_its_own_options(void **state UNUSED)
{
	CLEANUP(parsed_free) struct parsed parsed = { 0 };
	const struct target_spec *target = &parsed.options.request.target;

	assert_int_equal(parse(&parsed, "-d 1 -- ls --help --"), 0);
	assert_false(parsed.options.help);
	assert_int_equal(target->kind, TARGET_COMMAND);
	assert_ptr_equal(target->command, &parsed.argv[4]);
}

static void the_format_follows_the_extension_unless_given(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "-p 1 -o a.json", "json" },
		{ "-p 1 -o a.JSON", "json" },
		{ "-p 1 -o a.json/b", "table" },
		{ "-p 1 -o -", "table" },
		{ "-p 1 --format table -o a.json", "table" },
		{ "-p 1 --format json", "json" },
	};
	CLEANUP(parsed_free) struct parsed parsed = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(&parsed, cases[i][0]), 0);
		assert_string_equal(parsed.options.format->name, cases[i][1]);
	}
}

static void wrong_usage_names_the_cause(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "", "no target" },
		{ "-p 0", "-p needs a process id, a number above 0, not '0'" },
		{ "-p -1", "not '-1'" },
		{ "-p abc", "not 'abc'" },
		{ "-p 1,", "not ''" },
		{ "-p 4294967297", "not '4294967297'" },
		{ "-t 1,2", "-t needs a thread id" },
		{ "-p", "-p needs a value: PID[,PID]" },
		{ "-p 1 -t 2", "two targets" },
		{ "-t 1 -t 2", "two targets" },
		{ "-p 1 -- ls", "two targets" },
		{ "--", "no command after --" },
		{ "ls -l", "unexpected argument 'ls'; a command to run goes after --" },
		{ "-d 0", "-d needs seconds above 0" },
		{ "-d nan", "not 'nan'" },
		{ "-d 1,5", "not '1,5'" },
		{ "-d 1.2.3", "not '1.2.3'" },
		{ "-d 99999999999", "not '99999999999'" },
		{ "-e read,raed", "unknown system call 'raed'" },
		{ "-T 0", "-T needs a number of rows" },
		{ "--sort name",
		  "--sort needs cpu, wait, stall, calls, errors, p99 or max, not 'name'" },
		{ "--format xml", "--format needs table, json, csv, " },
		{ "-o ", "-o needs a file's name" },
		{ "--verbose=1", "--verbose takes no value" },
		{ "--nonsense", "unknown option '--nonsense'" },
		{ "-p 1 -Z", "unknown option '-Z'" },
	};
	CLEANUP(parsed_free) struct parsed parsed = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(&parsed, cases[i][0]), -EINVAL);
		assert_contains(parsed.err.text, cases[i][1]);
	}
}

static void help_and_version_need_no_target(void **state UNUSED)
{
	CLEANUP(parsed_free) struct parsed parsed = { 0 };

	assert_int_equal(parse(&parsed, "--help"), 0);
	assert_true(parsed.options.help);
	assert_int_equal(parse(&parsed, "--version"), 0);
	assert_true(parsed.options.version);
}

static void help_shows_each_kind_of_option_in_80_columns(void **state UNUSED)
{
	AUTO_FREE char *help = NULL;
	size_t size;
	FILE *out = xmemstream(&help, &size);

	options_print_help(out, groups);
	fclose(out);
	assert_contains(help, "\n  -t TID               this one thread\n  -G CGROUP  ");
	assert_contains(help, "\n  -- COMMAND...        run this command");
	assert_contains(help, "\n  -h, --help           show this help\n");
	for (const struct format *format = formats; format->name; format++)
		assert_contains(strstr(help, "\n  --format FORMAT"), format->name);
	for (char *rest = help; rest;)
		assert_in_range(strlen(strsep(&rest, "\n")), 0, 80);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_target_alone_gets_the_defaults),
		cmocka_unit_test(every_option_is_stored),
		cmocka_unit_test(a_command_keeps_its_own_options),
		cmocka_unit_test(the_format_follows_the_extension_unless_given),
		cmocka_unit_test(wrong_usage_names_the_cause),
		cmocka_unit_test(help_and_version_need_no_target),
		cmocka_unit_test(help_shows_each_kind_of_option_in_80_columns),
	};

	return cmocka_run_group_tests_name("options", tests, NULL, NULL);
}
