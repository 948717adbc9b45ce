/* Every option: how its value is checked, and its line in --help. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cli/options.h"

#define DIGITS "0123456789"
#define TARGETS "-p PID, -t TID, -G CGROUP, -a or -- COMMAND"
#define OUTPUT_HELP "write here (- is stdout), in the format of its extension"
#define SHORTEST_INTERVAL_NS 10000000
#define LONGEST_DURATION_S 1e9 /* keeps nanoseconds well within 64 bits */

int positive_int(const char *text)
{
	long long value = text[strspn(text, DIGITS)] ? 0 : strtoll(text, NULL, 10);

	return value <= INT_MAX ? (int)value : 0;
}

/* Applies `set` to each item of a list with commas. */
static int set_each(struct options *options, const char *list, struct error *err,
		    int (*set)(struct options *options, const char *item, struct error *err))
{
	AUTO_FREE char *copy = xstrdup(list);
	int code = 0;

	for (char *rest = copy; rest && !code;)
		code = set(options, strsep(&rest, ","), err);
	return code;
}

static int choose_target(struct options *options, enum target_kind kind, struct error *err)
{
	enum target_kind chosen = options->request.target.kind;

	if (chosen != TARGET_NONE && (chosen != TARGET_PROCESSES || kind != TARGET_PROCESSES))
		return fail(err, -EINVAL, "two targets; give only one of " TARGETS);
	options->request.target.kind = kind;
	return 0;
}

static int add_process(struct options *options, const char *value, struct error *err)
{
	struct target_spec *target = &options->request.target;
	pid_t pid = positive_int(value);

	if (!pid)
		return fail(err, -EINVAL, "-p needs a process id, a number above 0, not '%s'",
			    value);
	vec_each(id, &target->ids) {
		if (*id == pid)
			return 0;
	}
	*vec_push(&target->ids) = pid;
	return 0;
}

static int set_processes(struct options *options, const char *value, struct error *err)
{
	int code = choose_target(options, TARGET_PROCESSES, err);

	return code ? code : set_each(options, value, err, add_process);
}

static int set_thread(struct options *options, const char *value, struct error *err)
{
	pid_t tid = positive_int(value);

	if (!tid)
		return fail(err, -EINVAL, "-t needs a thread id, a number above 0, not '%s'",
			    value);
	*vec_push(&options->request.target.ids) = tid;
	return choose_target(options, TARGET_THREAD, err);
}

static int set_cgroup(struct options *options, const char *value, struct error *err)
{
	if (!*value)
		return fail(err, -EINVAL, "-G needs the path of a cgroup");
	options->request.target.cgroup = value;
	return choose_target(options, TARGET_CGROUP, err);
}

static int set_machine(struct options *options, const char *value, struct error *err)
{
	(void)value;
	return choose_target(options, TARGET_MACHINE, err);
}

static int set_command(struct options *options, char *const *words, struct error *err)
{
	options->request.target.command = words;
	return choose_target(options, TARGET_COMMAND, err);
}

static int require_target(struct options *options, struct error *err)
{
	if (options->request.target.kind == TARGET_NONE)
		return fail(err, -EINVAL, "no target; give " TARGETS ", or see --help");
	if (options->request.target.no_children && options->request.target.kind >= TARGET_CGROUP)
		return fail(err, -EINVAL, "--no-children applies only to -p and to a command");
	return 0;
}

/* strtod() alone would also take signs, hexadecimal, `inf` and `nan`. */
static int parse_seconds(char option, const char *value, uint64_t *ns, struct error *err)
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

static int set_duration(struct options *options, const char *value, struct error *err)
{
	return parse_seconds('d', value, &options->duration_ns, err);
}

static int set_interval(struct options *options, const char *value, struct error *err)
{
	int code = parse_seconds('i', value, &options->interval_ns, err);

	if (!code && options->interval_ns < SHORTEST_INTERVAL_NS)
		return fail(err, -EINVAL, "-i needs at least 0.01 seconds, not '%s'", value);
	return code;
}

static int add_call(struct options *options, const char *name, struct error *err)
{
	int nr;

	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		if (syscall_number(abi, name, &nr)) {
			*vec_push(&options->request.only_calls) = xstrdup(name);
			return 0;
		}
	}
	return fail(err, -EINVAL, "-e: unknown system call '%s'; syscalls(2) lists their names",
		    name);
}

static int set_calls(struct options *options, const char *value, struct error *err)
{
	return set_each(options, value, err, add_call);
}

int set_top(struct options *options, const char *value, struct error *err)
{
	options->top = (size_t)positive_int(value);
	if (!options->top)
		return fail(err, -EINVAL, "-T needs a number of rows above 0, not '%s'", value);
	return 0;
}

int choose(const char *option, const char *const *names, size_t count, const char *value,
	   struct error *err)
{
	AUTO_FREE char *list = NULL;
	size_t size;

	for (size_t i = 0; i < count; i++) {
		if (strcmp(names[i], value) == 0)
			return (int)i;
	}

	FILE *out = xmemstream(&list, &size);

	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", names[i]);
	fclose(out);
	return fail(err, -EINVAL, "%s needs %s, not '%s'", option, list, value);
}

static int set_sort(struct options *options, const char *value, struct error *err)
{
	static const char *const keys[] = {
		[SORT_CPU] = "cpu",
		[SORT_WAIT] = "wait",
		[SORT_CALLS] = "calls",
		[SORT_ERRORS] = "errors",
	};

	return SET_CHOICE(options->sort, "--sort", keys, value, err);
}

static int set_grouping(struct options *options, const char *value, struct error *err)
{
	return SET_CHOICE(options->request.by, "--by", grouping_names, value, err);
}

static int set_engine(struct options *options, const char *value, struct error *err)
{
	static const char *const engines[] = {
		[CHOOSE_AUTO] = "auto",
		[CHOOSE_PROBE] = "probe",
		[CHOOSE_SAMPLE] = "sample",
	};

	return SET_CHOICE(options->request.engine, "--engine", engines, value, err);
}

static int set_probe_type(struct options *options, const char *value, struct error *err)
{
	return SET_CHOICE(options->request.probe_type, "--probe-type", probe_type_names, value,
			  err);
}

static int add_unprobed(struct options *options, const char *name, struct error *err)
{
	if (!*name)
		return fail(err, -EINVAL, "--no-probe needs the names of kernel functions");
	*vec_push(&options->request.unprobed) = xstrdup(name);
	return 0;
}

static int set_unprobed(struct options *options, const char *value, struct error *err)
{
	return set_each(options, value, err, add_unprobed);
}

static int check_engine(struct options *options, struct error *err)
{
	if (options->request.engine == CHOOSE_SAMPLE && options->request.probe_type != PROBE_AUTO)
		return fail(err, -EINVAL, "--engine sample uses no probes; leave --probe-type out");
	return 0;
}

static int set_format(struct options *options, const char *value, struct error *err)
{
	options->format = format_by_name(value);
	if (options->format)
		return 0;

	AUTO_FREE char *names = format_names();

	return fail(err, -EINVAL, "--format needs %s, not '%s'", names, value);
}

static int set_output(struct options *options, const char *value, struct error *err)
{
	if (!*value)
		return fail(err, -EINVAL, "-o needs a file's name, or - for standard output");
	options->output_path = value;
	return 0;
}

static int default_format(struct options *options, struct error *err)
{
	(void)err;
	if (!options->format)
		options->format = format_for_path(options->output_path);
	return 0;
}

static int default_sheet_format(struct options *options, struct error *err)
{
	default_format(options, err);
	if (!options->format->write_sheet)
		return fail(
			err, -EINVAL, "the format %s is only for %s; use table, json, csv or html",
			options->format->name, options->format->needs_stacks ? "stacks" : "traces");
	return 0;
}

static int set_unwind(struct options *options, const char *value, struct error *err)
{
	static const char *const ways[] = { "fp", "dwarf" };

	options->request.stacks = true;
	return SET_CHOICE(options->request.dwarf, "--unwind", ways, value, err);
}

/* These two need the format, so their groups come after the output's. */
static int imply_stacks(struct options *options, struct error *err)
{
	options->request.stacks |= options->request.wait_stacks || options->format->needs_stacks;
	/* They would pile up unseen for as long as it runs. */
	if (options->request.stacks && options->format->scraped)
		return fail(err, -EINVAL,
			    "the format %s cannot hold stacks; use json, html, svg or folded",
			    options->format->name);
	return 0;
}

static int check_interval(struct options *options, struct error *err)
{
	if (options->interval_ns && options->format->whole_file)
		return fail(err, -EINVAL, "-i cannot add to %s; save JSON, and use report",
			    options->format->name);
	return 0;
}

#define FLAG(field) .flag_offset = offsetof(struct options, field)

static const struct option_spec target_specs[] = {
	{ 'p', NULL, "PID[,PID]", "these processes, with their threads and descendants",
	  .set = set_processes },
	{ 't', NULL, "TID", "this one thread", .set = set_thread },
	{ 'G', NULL, "CGROUP", "this cgroup (v2), with those below it", .set = set_cgroup },
	{ 'a', NULL, NULL, "every process on the machine", .set = set_machine },
};

const struct option_group target_options = {
	.title = "Target, one of",
	.specs = target_specs,
	.count = ARRAY_SIZE(target_specs),
	.set_command = set_command,
	.finish = require_target,
};

static const struct option_spec tracing_specs[] = {
	{ 'd', NULL, "SECONDS", "stop after this long (else at Ctrl-C or the target's end)",
	  .set = set_duration },
	{ 'e', NULL, "LIST", "only these calls, such as read,write", .set = set_calls },
	{ 0, "by", "KEY", "a row per call, kind (of file), file, thread or process",
	  .set = set_grouping },
	{ 0, "no-children", NULL, "leave out the target's child processes",
	  FLAG(request.target.no_children) },
};

const struct option_group tracing_options = {
	.title = "What to count",
	.specs = tracing_specs,
	.count = ARRAY_SIZE(tracing_specs),
};

static const struct option_spec engine_specs[] = {
	{ 0, "engine", "ENGINE", "probe, sample, or auto: probes where they attach",
	  .set = set_engine },
	{ 0, "probe-type", "TYPE", "fentry, kprobe, or auto: the first that attaches",
	  .set = set_probe_type },
	{ 0, "no-probe", "LIST", "leave these kernel functions without probes",
	  .set = set_unprobed },
};

const struct option_group engine_options = {
	.title = "How to split",
	.specs = engine_specs,
	.count = ARRAY_SIZE(engine_specs),
	.finish = check_engine,
};

static const struct option_spec table_specs[] = {
	{ 'T', NULL, "N", "only the top N rows of a table; JSON is never trimmed", .set = set_top },
	{ 0, "sort", "KEY", "order by cpu (the default), wait, calls or errors", .set = set_sort },
};

const struct option_group table_options = {
	.title = "Rows",
	.specs = table_specs,
	.count = ARRAY_SIZE(table_specs),
};

static const struct option_spec live_specs[] = {
	{ 'i', NULL, "SECONDS", "also report at this interval; a terminal redraws in place",
	  .set = set_interval },
};

const struct option_group live_options = {
	.title = "While it runs",
	.specs = live_specs,
	.count = ARRAY_SIZE(live_specs),
	.finish = check_interval,
};

static const struct option_spec output_specs[] = {
	{ 0, "format", "FORMAT", "table, json, csv, html, prometheus, svg or folded",
	  .set = set_format },
	{ 'o', NULL, "FILE", OUTPUT_HELP, .set = set_output },
};

const struct option_group output_options = {
	.title = "Output",
	.specs = output_specs,
	.count = ARRAY_SIZE(output_specs),
	.finish = default_format,
};

static const struct option_spec sheet_output_specs[] = {
	{ 0, "format", "FORMAT", "table, json, csv or html", .set = set_format },
	{ 'o', NULL, "FILE", OUTPUT_HELP, .set = set_output },
};

const struct option_group sheet_output_options = {
	.title = "Output",
	.specs = sheet_output_specs,
	.count = ARRAY_SIZE(sheet_output_specs),
	.finish = default_sheet_format,
};

static const struct option_spec stack_specs[] = {
	{ 0, "stacks", NULL, "keep stacks in the result, for a flame graph", FLAG(request.stacks) },
	{ 0, "unwind", "fp|dwarf", "dwarf is for programs without frame pointers",
	  .set = set_unwind },
	{ 0, "wait", NULL, "add the stacks of time off the CPU", FLAG(request.wait_stacks) },
};

const struct option_group stack_options = {
	.title = "Stacks",
	.specs = stack_specs,
	.count = ARRAY_SIZE(stack_specs),
	.finish = imply_stacks,
};

/* It needs the engine, the interval and the stacks, so its group comes after theirs. */
static int check_light(struct options *options, struct error *err)
{
	struct trace_request *request = &options->request;

	if (!request->light)
		return 0;
	if (request->engine == CHOOSE_PROBE || request->probe_type != PROBE_AUTO)
		return fail(err, -EINVAL,
			    "--light uses no probes; leave --engine and --probe-type out");
	if (request->stacks)
		return fail(err, -EINVAL,
			    "--light takes no stacks; leave it out for a flame graph");
	if (options->interval_ns && options->interval_ns < NS_PER_S)
		return fail(err, -EINVAL, "with --light, -i needs at least 1 second");
	request->engine = CHOOSE_SAMPLE;
	return 0;
}

static const struct option_spec light_specs[] = {
	{ 0, "light", NULL, "cost the machine little, and only estimate the counts",
	  FLAG(request.light) },
};

const struct option_group light_options = {
	.title = "In production",
	.specs = light_specs,
	.count = ARRAY_SIZE(light_specs),
	.finish = check_light,
};

static const struct option_spec general_specs[] = {
	{ 0, "verbose", NULL, "show libbpf's log", FLAG(request.verbose) },
	{ 'h', "help", NULL, "show this help", FLAG(help) },
	{ 0, "version", NULL, "show the version", FLAG(version) },
};

const struct option_group general_options = {
	.title = "General",
	.specs = general_specs,
	.count = ARRAY_SIZE(general_specs),
};
