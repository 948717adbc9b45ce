#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#define HELP_COLUMN 23
#define SEE_HELP "; see --help"
#define DIGITS "0123456789"
#define LONGEST_DURATION_S 1e9 /* keeps nanoseconds well within 64 bits */

int positive_int(const char *text)
{
	long long value = text[strspn(text, DIGITS)] ? 0 : strtoll(text, NULL, 10);

	return value <= INT_MAX ? (int)value : 0;
}

/* strtod() alone would also take signs, hexadecimal, `inf` and `nan`. */
int parse_seconds(char option, const char *value, uint64_t *ns, struct error *err)
{
	char *end;
	double seconds = strtod(value, &end);

	if (*end || value[strspn(value, DIGITS ".")] || seconds < 1e-9 ||
	    seconds > LONGEST_DURATION_S)
		return fail(err, -EINVAL, "-%c needs seconds above 0, such as 10 or 0.5, not '%s'",
			    option, value);
	*ns = (uint64_t)llround(seconds * 1e9);
	return 0;
}

char *list_choices(const char *const *names, size_t count)
{
	char *list;
	FILE *out = xmemstream(&list, NULL);

	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", names[i]);
	fclose(out);
	return list;
}

int choose(const char *option, const char *const *names, size_t count, const char *value,
	   struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(names[i], value) == 0)
			return (int)i;
	}

	AUTO_FREE char *list = list_choices(names, count);

	return fail(err, -EINVAL, "%s needs %s, not '%s'", option, list, value);
}

static int add_each(struct options *options, const struct option_spec *spec, const char *list,
		    struct error *err)
{
	AUTO_FREE char *copy = xstrdup(list);
	int code = 0;

	for (char *rest = copy; rest && !code;)
		code = spec->add(options, strsep(&rest, ","), err);
	return code;
}

static int set_option(struct options *options, const struct option_spec *spec, const char *value,
		      struct error *err)
{
	AUTO_FREE char *option =
		spec->name ? xasprintf("--%s", spec->name) : xasprintf("-%c", spec->letter);
	void *field = (char *)options + spec->offset;

	if (spec->set)
		return spec->set(options, value, err);
	if (spec->add)
		return add_each(options, spec, value, err);
	if (spec->choices) {
		int chosen = choose(option, spec->choices, spec->choice_count, value, err);

		if (chosen < 0)
			return chosen;
		*(unsigned int *)field = (unsigned int)chosen;
	} else if (spec->number) {
		if (!positive_int(value))
			return fail(err, -EINVAL, "%s needs %s above 0, not '%s'", option,
				    spec->number, value);
		*(unsigned int *)field = (unsigned int)positive_int(value);
	} else if (spec->argument) {
		*(const char **)field = value;
	} else {
		*(bool *)field = true;
	}
	return 0;
}

/* The groups, in the form that getopt_long() wants. */
struct parser {
	VEC(const struct option_spec *) specs;
	VEC(struct option) long_options;
	VEC(char) letters;
};

/* What getopt_long() returns for the option: its letter, or a number beyond all letters. */
static int key_of(const struct parser *parser, size_t index)
{
	char letter = parser->specs.at[index]->letter;

	return letter ? letter : UCHAR_MAX + 1 + (int)index;
}

static const struct option_spec *find_spec(const struct parser *parser, int key)
{
	for (size_t i = 0; i < parser->specs.len; i++) {
		if (key_of(parser, i) == key)
			return parser->specs.at[i];
	}
	return NULL;
}

static void parser_add(struct parser *parser, const struct option_spec *spec)
{
	*vec_push(&parser->specs) = spec;
	if (spec->letter) {
		*vec_push(&parser->letters) = spec->letter;
		if (spec->argument)
			*vec_push(&parser->letters) = ':';
	}
	if (spec->name) {
		*vec_push(&parser->long_options) = (struct option){
			.name = spec->name,
			.has_arg = spec->argument ? required_argument : no_argument,
			.val = key_of(parser, parser->specs.len - 1),
		};
	}
}

static void parser_init(struct parser *parser, const struct option_group *const *groups)
{
	*vec_push(&parser->letters) = '+'; /* do not reorder the arguments */
	*vec_push(&parser->letters) = ':'; /* print nothing, and tell a missing value apart */
	for (; *groups; groups++) {
		for (size_t i = 0; i < (*groups)->count; i++)
			parser_add(parser, &(*groups)->specs[i]);
	}
	*vec_push(&parser->letters) = '\0';
	*vec_push(&parser->long_options) = (struct option){ 0 };
}

static void parser_free(struct parser *parser)
{
	vec_free(&parser->specs);
	vec_free(&parser->long_options);
	vec_free(&parser->letters);
}

/* `word` is the argument in which getopt_long() found something wrong. */
static int reject(struct options *options, const struct parser *parser, const char *word,
		  struct error *err)
{
	const struct option_spec *spec = find_spec(parser, optopt);

	if (!spec) {
		options->stray = word;
		return fail(err, -EINVAL, "unknown option '%s'" SEE_HELP, word);
	}
	if (spec->argument)
		return fail(err, -EINVAL, "%s needs a value: %s", word, spec->argument);
	return fail(err, -EINVAL, "--%s takes no value", spec->name);
}

static int take_operand(struct options *options, const struct option_group *const *groups,
			const char *word, struct error *err)
{
	bool runs_commands = false;

	for (; *groups; groups++) {
		if (options->operands.len < (*groups)->operands) {
			*vec_push(&options->operands) = word;
			return 0;
		}
		runs_commands |= (*groups)->set_command != NULL;
	}
	options->stray = word;
	return fail(err, -EINVAL, "unexpected argument '%s'%s", word,
		    runs_commands ? "; a command to run goes after --" : SEE_HELP);
}

/* The words after `--` are a command, or else operands, which may then begin with a dash. */
static int take_rest(struct options *options, const struct option_group *const *groups,
		     char *const *words, struct error *err)
{
	int code = 0;

	for (const struct option_group *const *group = groups; *group; group++) {
		if ((*group)->set_command)
			return words[0] ? (*group)->set_command(options, words, err)
					: fail(err, -EINVAL, "no command after --");
	}
	for (; *words && !code; words++)
		code = take_operand(options, groups, *words, err);
	options->stray = NULL; /* a word after -- must not be explained as an unknown option */
	return code;
}

static int take_arguments(struct options *options, const struct option_group *const *groups,
			  int argc, char *const *argv, struct error *err)
{
	CLEANUP(parser_free) struct parser parser = { 0 };

	parser_init(&parser, groups);
	optind = 0; /* makes glibc forget an earlier parse */
	for (int at = 1; at < argc && !options->help && !options->version; at = optind) {
		if (strcmp(argv[at], "--") == 0)
			return take_rest(options, groups, &argv[at + 1], err);

		int key = getopt_long(argc, argv, parser.letters.at, parser.long_options.at, NULL);
		const struct option_spec *spec = find_spec(&parser, key);
		int code;

		if (key == -1)
			code = take_operand(options, groups, argv[optind++], err);
		else
			code = spec ? set_option(options, spec, optarg, err)
				    : reject(options, &parser, argv[at], err);
		if (code)
			return code;
	}
	return 0;
}

int options_parse(struct options *options, const struct option_group *const *groups, int argc,
		  char *const *argv, struct error *err)
{
	*options = (struct options){ .duration_ns = UINT64_MAX, .sort = SORT_CPU };

	int code = take_arguments(options, groups, argc, argv, err);

	if (options->help || options->version)
		return code;
	for (; *groups && !code; groups++) {
		if ((*groups)->operand_names && options->operands.len < (*groups)->operands)
			code = fail(err, -EINVAL, "give %s" SEE_HELP, (*groups)->operand_names);
		else if ((*groups)->finish)
			code = (*groups)->finish(options, err);
	}
	return code;
}

static void print_spec(FILE *out, const struct option_spec *spec)
{
	int column = fprintf(out, "  ");

	if (spec->letter)
		column += fprintf(out, "-%c%s", spec->letter, spec->name ? ", " : "");
	if (spec->name)
		column += fprintf(out, "--%s", spec->name);
	if (spec->argument)
		column += fprintf(out, " %s", spec->argument);

	AUTO_FREE char *help = xstrdup(spec->help);

	for (char *rest = help; rest; column = 0)
		fprintf(out, "%*s%s\n", column < HELP_COLUMN ? HELP_COLUMN - column : 2, "",
			strsep(&rest, "\n"));
}

void options_print_help(FILE *out, const struct option_group *const *groups)
{
	for (; *groups; groups++) {
		if ((*groups)->count)
			fprintf(out, "\n%s:\n", (*groups)->title);
		for (size_t i = 0; i < (*groups)->count - (*groups)->refused; i++)
			print_spec(out, &(*groups)->specs[i]);
		if ((*groups)->set_command)
			fprintf(out, "%-*s%s\n", HELP_COLUMN, "  -- COMMAND...",
				"run this command, and trace it until it exits");
	}
}

void options_free(struct options *options)
{
	vec_free(&options->operands);
	vec_free(&options->warnings);
	vec_free(&options->diff.units);
	vec_free(&options->request.target.ids);
	text_list_free(&options->request.only_calls);
	text_list_free(&options->request.unprobed);
}
