/* `bench`: the experiments, one or all. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "bench/bench.h"
#include "cli/command.h"
#include "cli/status.h"
#include "system/host/facts.h"

static bool is_chosen(const struct options *options, const struct experiment *experiment)
{
	return !options->operands.len || !strcmp(options->operands.at[0], experiment->name);
}

static int dump_vdso(const char *path, struct error *err)
{
	struct output *output = NULL;
	size_t size;
	const char *image = host_vdso(&size);

	if (!image)
		return fail(err, -ENOENT, "this kernel maps no vDSO");

	int code = output_open(&output, path, err) ?: output_write(output, image, size, err);

	output_close(output);
	return code;
}

static int run_one(const struct options *options, const struct experiment *experiment,
		   struct output *output, struct error *err)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	bool progress = isatty(STDERR_FILENO);
	int shown = progress ? fprintf(stderr, "Running %s...", experiment->name) : 0;
	int code = bench_run(experiment, &options->bench, &sheet, err);

	if (progress)
		fprintf(stderr, "\r%*s\r", shown, "");
	return code ?: publish_sheet(output, &sheet, options, !options->operands.len, err);
}

static int run_bench(const struct options *options)
{
	struct output *output = NULL;
	struct error err;
	int code = publish_open(&output, options, &err);

	publish_ignore_signals();
	if (!code && options->bench.vdso_path)
		code = dump_vdso(options->bench.vdso_path, &err);
	for (const struct experiment *experiment = experiments; experiment->name && !code;
	     experiment++)
		if (is_chosen(options, experiment))
			code = run_one(options, experiment, output, &err);
	output_close(output);
	return code && code != -EPIPE ? complain(STATUS_FAILED, &err) : STATUS_OK;
}

static int set_runs(struct options *options, const char *value, struct error *err)
{
	options->bench.runs = (unsigned int)positive_int(value);
	if (!options->bench.runs || options->bench.runs > MOST_RUNS)
		return fail(err, -EINVAL, "--runs needs a number from 1 to %d, not '%s'", MOST_RUNS,
			    value);
	return 0;
}

static int name_experiments(const char *word, struct error *err)
{
	VEC(const char *) names = { 0 };

	for (const struct experiment *experiment = experiments; experiment->name; experiment++)
		*vec_push(&names) = experiment->name;

	AUTO_FREE char *list = list_choices(names.at, names.len);

	vec_free(&names);
	return fail(err, -EINVAL, "no experiment '%s'; give %s", word, list);
}

static int check_choice(struct options *options, struct error *err)
{
	const struct experiment *experiment = experiments;
	const struct format *format = options->format;

	while (experiment->name && !is_chosen(options, experiment))
		experiment++;
	if (!experiment->name)
		return name_experiments(options->operands.at[0], err);
	if (!options->operands.len && format != format_by_name("table") &&
	    format != format_by_name("json"))
		return fail(err, -EINVAL, "%s holds one experiment; name it", format->name);
	if (options->bench.file && experiment->run != bench_read)
		return fail(err, -EINVAL, "--file is for bench read");
	return 0;
}

static const struct option_group bench_options = {
	.title = "Experiments",
	OPTIONS({ 0, "file", "PATH", "for read: time this file alone", TEXT(bench.file) },
		{ 0, "dump-vdso", "FILE", "also write the vDSO here, for objdump -d",
		  TEXT(bench.vdso_path) },
		{ 0, "runs", "N", "time each row N times, and not for a set time",
		  .set = set_runs },
		{ 0, "fifo", NULL, "run under SCHED_FIFO", FLAG(bench.fifo) }),
	.operands = 1,
};

/* It needs the format, so it comes after the output's group. */
static const struct option_group checks = { .finish = check_choice };

const struct command bench_command = {
	.name = "bench",
	.summary = "measure what this machine charges for reaching the kernel",
	.usage = "bench [options] [read|gates|clock|ring0|chain]",
	.about = "Runs one experiment, or all. Only the rows of the kernel module need root.\n"
		 "Files are made in TMPDIR, or /var/tmp, and removed again.\n\n"
		 "  read   the columns of read(), by kind of file and size\n"
		 "  gates  each way into the kernel\n"
		 "  clock  gettimeofday in the kernel, as a call, and through the vDSO\n"
		 "  ring0  what running in ring 0 would save\n"
		 "  chain  many calls for one crossing: a chain in the module, and io_uring\n",
	.epilogue = "Example:\n  syscall-split bench gates -o gates.json\n\n"
		    "Exit status: 0; 2 for wrong usage; 125 if it cannot measure.\n",
	.groups = GROUPS(&bench_options, &sheet_output_options, &checks, &general_options),
	.run = run_bench,
};
