/* The options that say how to measure: the engine, stacks, and --light. */
#include <errno.h>

#include "base/clock.h"
#include "cli/options.h"

static const char *const engines[] = {
	[CHOOSE_AUTO] = "auto",
	[CHOOSE_PROBE] = "probe",
	[CHOOSE_SAMPLE] = "sample",
};

static const char *const tracepoint_kinds[] = {
	[TRACEPOINTS_AUTO] = "auto",
	[TRACEPOINTS_RAW] = "raw",
	[TRACEPOINTS_CLASSIC] = "classic",
};

static int add_unprobed(struct options *options, const char *name, struct error *err)
{
	if (!*name)
		return fail(err, -EINVAL, "--no-probe needs the names of kernel functions");
	*vec_push(&options->request.unprobed) = xstrdup(name);
	return 0;
}

static void choose_sampling(struct options *options)
{
	options->request.engine = CHOOSE_SAMPLE;
	if (options->request.unprobed.len > text_list_has(&options->request.unprobed, NO_URING))
		*vec_push(&options->warnings) = "--no-probe does nothing: this run uses no probes";
}

static int check_engine(struct options *options, struct error *err)
{
	if (options->request.engine == CHOOSE_SAMPLE && options->request.probe_type != PROBE_AUTO)
		return fail(err, -EINVAL, "--engine sample uses no probes; leave --probe-type out");
	if (options->request.engine == CHOOSE_SAMPLE)
		choose_sampling(options);
	return 0;
}

const struct option_group engine_options = {
	.title = "How to split",
	OPTIONS({ 0, "engine", "ENGINE", "probe, sample, or auto: probes if they attach cheaply",
		  CHOICE(request.engine, engines) },
		{ 0, "probe-type", "TYPE", "fentry, kprobe, or auto: the first that attaches",
		  CHOICE(request.probe_type, probe_type_names) },
		{ 0, "tracepoints", "KIND",
		  "raw, classic, or auto: classic where the kernel would\nskip programs on the cheaper raw ones",
		  CHOICE(request.tracepoints, tracepoint_kinds) },
		{ 0, "no-probe", "LIST",
		  "leave these kernel functions without probes;\n" NO_URING
		  " leaves requests uncounted",
		  .add = add_unprobed }),
	.finish = check_engine,
};

static int set_unwind(struct options *options, const char *value, struct error *err)
{
	static const char *const ways[] = {
		[UNWIND_AUTO] = "auto", [UNWIND_FP] = "fp", [UNWIND_DWARF] = "dwarf"
	};
	int way = choose("--unwind", ways, ARRAY_SIZE(ways), value, err);

	options->request.unwind = way < 0 ? UNWIND_AUTO : way;
	options->unwinds = true;
	return way < 0 ? way : 0;
}

/* It needs the format and the slow calls, so its group comes after theirs. */
static int imply_stacks(struct options *options, struct error *err)
{
	options->request.stacks |= options->unwinds && !options->request.slow.most;
	options->request.stacks |= options->request.wait_stacks || options->request.stall_stacks ||
				   options->format->needs_stacks;
	/* They would pile up unseen for as long as it runs. */
	if (options->request.stacks && options->format->scraped)
		return fail(
			err, -EINVAL,
			"the format %s cannot hold stacks; use json, html, svg, folded or pprof",
			options->format->name);
	if (options->request.stacks && !options->format->shows_stacks)
		*vec_push(&options->warnings) =
			"the stacks will not show in this format; use json, html, svg, folded or pprof";
	if (grouping_keys(options->request.by) && options->format->needs_stacks)
		*vec_push(&options->warnings) = "--by does nothing: a flame graph has no rows";
	return 0;
}

const struct option_group stack_options = {
	.title = "Stacks",
	OPTIONS({ 0, "stacks", NULL, "keep stacks in the result, for a flame graph",
		  FLAG(request.stacks) },
		{ 0, "unwind", "auto|dwarf|fp",
		  "auto reads Python and Java too; fp copies no stack", .set = set_unwind },
		{ 0, "wait", NULL, "add the stacks of time off the CPU",
		  FLAG(request.wait_stacks) },
		{ 0, "stalls", NULL, "like --wait, but leave out the waits of idle threads",
		  FLAG(request.stall_stacks) }),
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
	if (request->tracepoints == TRACEPOINTS_CLASSIC)
		return fail(err, -EINVAL, "--light uses raw tracepoints; leave --tracepoints out");
	if (request->stacks)
		return fail(err, -EINVAL,
			    "--light takes no stacks; leave it out for a flame graph");
	if (request->slow.most)
		return fail(err, -EINVAL,
			    "--light does not see every call; leave it out to find slow ones");
	if (options->interval_ns && options->interval_ns < NS_PER_S)
		return fail(err, -EINVAL, "with --light, -i needs at least 1 second");
	if (request->engine != CHOOSE_SAMPLE)
		choose_sampling(options);
	return 0;
}

const struct option_group light_options = {
	.title = "In production",
	OPTIONS({ 0, "light", NULL, "cost the machine little, and only estimate the counts",
		  FLAG(request.light) }),
	.finish = check_light,
};
