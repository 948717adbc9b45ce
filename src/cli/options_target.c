/* The options that say whom to trace, for how long, and what to count. */
#include <errno.h>
#include <string.h>

#include "cli/options.h"

#define SPACE " \t\r\n"
#define TARGETS "-p PID, -t TID, -G CGROUP, --unit, --container, --pod, -a or -- COMMAND"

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

	if (choose_target(options, TARGET_PROCESSES, err))
		return -EINVAL;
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

/* pidof puts spaces between ids, pgrep newlines, and ps spaces before them. */
static int add_processes(struct options *options, const char *value, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(value);
	char *rest;
	int code = add_process(options, strtok_r(copy, SPACE, &rest) ?: "", err);

	for (const char *word; !code && (word = strtok_r(NULL, SPACE, &rest));)
		code = add_process(options, word, err);
	return code;
}

static int set_thread(struct options *options, const char *value, struct error *err)
{
	pid_t tid = positive_int(value + strspn(value, SPACE));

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

static int choose_name(struct options *options, enum group_key key, const char *value,
		       struct error *err)
{
	if (!*value)
		return fail(err, -EINVAL, "--%s needs a name", group_key_names[key]);
	options->request.target.cgroup = value;
	options->request.target.named_by = key;
	return choose_target(options, TARGET_CGROUP, err);
}

static int set_unit(struct options *options, const char *value, struct error *err)
{
	return choose_name(options, BY_UNIT, value, err);
}

static int set_container(struct options *options, const char *value, struct error *err)
{
	return choose_name(options, BY_CONTAINER, value, err);
}

static int set_pod(struct options *options, const char *value, struct error *err)
{
	return choose_name(options, BY_POD, value, err);
}

static int set_machine(struct options *options, const char *value UNUSED, struct error *err)
{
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

static const struct option_spec target_specs[] = {
	{ 'p', NULL, "PID[,PID]", "these processes, with their threads and descendants",
	  .add = add_processes },
	{ 't', NULL, "TID", "this one thread", .set = set_thread },
	/* process_options shows only those above. */
	{ 'G', NULL, "CGROUP", "this cgroup (v2), with those below it", .set = set_cgroup },
	{ 0, "unit", "NAME", "this systemd unit, across restarts", .set = set_unit },
	{ 0, "container", "NAME_OR_ID", "this container, across restarts", .set = set_container },
	{ 0, "pod", "NAMESPACE/NAME", "this pod's containers, across restarts", .set = set_pod },
	{ 'a', NULL, NULL, "every process on the machine", .set = set_machine },
};

const struct option_group target_options = {
	.title = "Target, one of",
	SPECS(target_specs),
	.set_command = set_command,
	.finish = require_target,
};

static int require_processes(struct options *options, struct error *err)
{
	enum target_kind kind = options->request.target.kind;

	if (kind == TARGET_NONE || kind >= TARGET_CGROUP)
		return fail(err, -EINVAL, "%s; give -p PID, -t TID or -- COMMAND",
			    kind == TARGET_NONE ? "no target"
						: "stat takes neither -G nor -a, nor a name");
	return 0;
}

const struct option_group process_options = {
	.title = "Target, one of",
	SPECS(target_specs),
	.refused = 5,
	.set_command = set_command,
	.finish = require_processes,
};

static int set_duration(struct options *options, const char *value, struct error *err)
{
	return parse_seconds('d', value, &options->duration_ns, err);
}

static int set_grouping(struct options *options, const char *value, struct error *err)
{
	AUTO_FREE char *keys = list_choices(group_key_names, GROUP_KEY_COUNT);

	options->by_given = true;
	if (grouping_parse(value, &options->request.by))
		return 0;
	return fail(err, -EINVAL,
		    "--by needs %s, not '%s'; two different keys may have a comma between them",
		    keys, value);
}

const struct option_group tracing_options = {
	.title = "What to count",
	OPTIONS({ 'd', NULL, "SECONDS", "stop after this long (else at Ctrl-C or the target's end)",
		  .set = set_duration },
		{ 'e', NULL, "LIST",
		  "only these calls, such as read,write or %file;\n"
		  "globs work, and those after a ! are left out",
		  .set = set_calls },
		{ 0, "by", "KEY[,KEY]",
		  "a row per call, kind (of file), file, path, peer, thread,\n"
		  "process, comm (a thread's name), cgroup, unit,\n"
		  "container or pod",
		  .set = set_grouping },
		{ 0, "no-children", NULL, "leave out the target's child processes",
		  FLAG(request.target.no_children) }),
};

static int check_repeats(struct options *options, struct error *err)
{
	if (!options->repeats)
		return 0;
	if (options->request.target.kind != TARGET_COMMAND)
		return fail(
			err, -EINVAL,
			"-r repeats a command after --; for a running target, save several results");
	if (options->interval_ns)
		return fail(err, -EINVAL, "-r gives one result for all runs; leave -i out");
	if (options->repeats > MAX_RUNS)
		return fail(err, -EINVAL, "-r takes at most %d runs, not %u", MAX_RUNS,
			    options->repeats);
	return 0;
}

const struct option_group repeat_options = {
	.title = "Repeats",
	OPTIONS({ 'r', NULL, "N", "run the command N times, into one result",
		  NUMBER(repeats, "a number") }),
	.finish = check_repeats,
};

static int check_arguments(struct options *options, struct error *err UNUSED)
{
	if (options->request.target.keeps_arguments &&
	    options->request.target.kind != TARGET_COMMAND)
		*vec_push(&options->warnings) =
			"--keep-arguments does nothing: there is no command";
	return 0;
}

const struct option_group argument_options = {
	.title = "Privacy",
	OPTIONS({ 0, "keep-arguments", NULL, "put the command's arguments in the page and the JSON",
		  FLAG(request.target.keeps_arguments) }),
	.finish = check_arguments,
};
