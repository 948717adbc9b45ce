/* The options that say what is printed: which rows, in which format, where, and how often. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/options.h"
#include "system/http/listener.h"

#define OUTPUT_HELP "write here (- is stdout), in the format of its extension"
#define SHORTEST_INTERVAL_NS 10000000

const char *const sort_keys[SORT_MAX + 1] = {
	[SORT_CPU] = "cpu",	[SORT_WAIT] = "wait",	  [SORT_STALL] = "stall",
	[SORT_CALLS] = "calls", [SORT_ERRORS] = "errors", [SORT_P99] = "p99",
	[SORT_MAX] = "max",
};

static int check_length(struct options *options, struct error *err)
{
	if (options->brief && options->full)
		return fail(err, -EINVAL, "give only one of --brief and --full");
	/* A script that asks for the table by name gets all of it. */
	options->full |= options->format && !options->brief;
	return 0;
}

/* It sees whether a format was named, so its group comes before the output's. */
const struct option_group table_options = {
	.title = "Rows",
	OPTIONS({ 'T', NULL, "N", "only the top N rows of a table; JSON is never trimmed",
		  TOP_ROWS },
		SORT_OPTION,
		{ 0, "full", NULL, "the whole table, as a file or a pipe gets it", FLAG(full) },
		{ 0, "brief", NULL, "the answer on one screen, as a terminal gets it",
		  FLAG(brief) }),
	.finish = check_length,
};

static int choose_format(struct options *options, bool for_sheet, const char *value,
			 struct error *err)
{
	VEC(const char *) names = { 0 };

	/* A format that cannot hold a sheet is refused later, by default_sheet_format(). */
	options->format = format_by_name(value);
	if (options->format)
		return 0;
	for (const struct format *format = formats; format->name; format++)
		if (!for_sheet || format->write_sheet)
			*vec_push(&names) = format->name;

	int code = choose("--format", names.at, names.len, value, err);

	vec_free(&names);
	return code;
}

static int set_format(struct options *options, const char *value, struct error *err)
{
	return choose_format(options, false, value, err);
}

static int set_sheet_format(struct options *options, const char *value, struct error *err)
{
	return choose_format(options, true, value, err);
}

static int set_output(struct options *options, const char *value, struct error *err)
{
	if (!*value)
		return fail(err, -EINVAL, "-o needs a file's name, or - for standard output");
	if (!fnmatch("*.gz", value, 0) && !format_for_path(value)->is_binary)
		*vec_push(&options->warnings) =
			"-o does not compress, and .gz names no format: write FILE.json, and gzip that";
	options->output_path = value;
	return 0;
}

int spare_operands(const struct options *options, struct error *err)
{
	const char *path = options->output_path;
	struct stat output, input;

	if (!path || !strcmp(path, "-") || stat(path, &output) || !S_ISREG(output.st_mode))
		return 0;
	vec_each(operand, &options->operands)
		if (!stat(*operand, &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return fail(err, -EINVAL,
				    "-o would destroy the result %s; name another file", *operand);
	return 0;
}

static int default_format(struct options *options, struct error *err)
{
	const char *path = options->output_path;
	/* Without -o, a command's report goes to standard error, among what the command writes. */
	bool is_read =
		path ? !strcmp(path, "-") && isatty(STDOUT_FILENO)
		     : isatty(STDOUT_FILENO) || options->request.target.kind == TARGET_COMMAND;

	if (!options->format)
		options->format = options->listen && (!path || !strcmp(path, "-"))
					  ? format_by_name("prometheus")
					  : format_for_path(path);
	if (options->format->is_binary && is_read)
		return fail(err, -EINVAL, "the format %s is not text; give -o FILE%s",
			    options->format->name, options->format->extensions[0]);
	return 0;
}

const struct option_group output_options = {
	.title = "Output",
	OPTIONS({ 0, "format", "FORMAT",
		  "table, json, csv, html, prometheus, svg, folded, pprof\nor timeline",
		  .set = set_format },
		{ 'o', NULL, "FILE", OUTPUT_HELP, .set = set_output }),
	.finish = default_format,
};

static int default_sheet_format(struct options *options, struct error *err)
{
	default_format(options, err);
	if (!options->format->write_sheet)
		return fail(
			err, -EINVAL, "the format %s is only for %s; use table, json, csv or html",
			options->format->name, options->format->needs_stacks ? "stacks" : "traces");
	return 0;
}

const struct option_group sheet_output_options = {
	.title = "Output",
	OPTIONS({ 0, "format", "FORMAT", "table, json, csv or html", .set = set_sheet_format },
		{ 'o', NULL, "FILE", OUTPUT_HELP, .set = set_output }),
	.finish = default_sheet_format,
};

int set_interval(struct options *options, const char *value, struct error *err)
{
	int code = parse_seconds('i', value, &options->interval_ns, err);

	if (!code && options->interval_ns < SHORTEST_INTERVAL_NS)
		return fail(err, -EINVAL, "-i needs at least 0.01 seconds, not '%s'", value);
	return code;
}

/* It needs the format, so its group comes after the output's. */
static int check_interval(struct options *options, struct error *err)
{
	if (options->interval_ns && options->format->whole_file)
		return fail(err, -EINVAL, "-i cannot add to %s; save JSON, and use report",
			    options->format->name);
	if (options->listen && !options->interval_ns)
		return fail(err, -EINVAL, "--listen needs -i, such as -i 15");
	if (options->listen && !options->format->scraped)
		return fail(err, -EINVAL, "--listen serves the format prometheus, and not %s",
			    options->format->name);
	return 0;
}

static int set_listen(struct options *options, const char *value, struct error *err)
{
	options->listen = value;
	if (listener_parse(value, &(struct sockaddr_storage){ 0 }))
		return 0;
	return fail(
		err, -EINVAL,
		"--listen needs a port, or a numeric address and a port such as 0.0.0.0:9464, not '%s'",
		value);
}

const struct option_group live_options = {
	.title = "While it runs",
	OPTIONS({ 'i', NULL, "SECONDS", "also report at this interval; a terminal redraws in place",
		  .set = set_interval },
		{ 0, "listen", "ADDRESS:PORT",
		  "with -i, serve /metrics; a bare port is on loopback", .set = set_listen }),
	.finish = check_interval,
};

const struct option_group general_options = {
	.title = "General",
	OPTIONS({ 0, "verbose", NULL, "show libbpf's log", FLAG(request.verbose) },
		{ 'h', "help", NULL, "show this help", FLAG(help) },
		{ 0, "version", NULL, "show the version", FLAG(version) }),
};
