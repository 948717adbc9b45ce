#include "system/perf/stat.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "system/target/command.h"
#include "system/target/tree.h"

static void add_words(text_list *list, const char *const *more)
{
	while (*more)
		*vec_push(list) = xstrdup(*more++);
}

static void add_target(text_list *list, const struct target_spec *target, const struct tree *tree,
		       uint64_t duration_ns)
{
	if (target->kind == TARGET_COMMAND) {
		if (target->no_children)
			*vec_push(list) = xstrdup("--no-inherit");
		*vec_push(list) = xstrdup("--");
		add_words(list, (const char *const *)target->command);
		return;
	}

	char *ids;
	FILE *out = xmemstream(&ids, NULL);

	vec_each(id, &tree->ids)
		fprintf(out, "%s%d", id == tree->ids.at ? "" : ",", *id);
	fclose(out);
	*vec_push(list) = xstrdup(target->kind == TARGET_THREAD ? "-t" : "-p");
	*vec_push(list) = ids;
	add_words(list, NAMES("--", "sleep"));
	*vec_push(list) = xasprintf("%.3f", (double)duration_ns / NS_PER_S);
}

static int run(char *const *argv, struct error *err)
{
	CLEANUP(command_close) struct launched perf = { 0 };
	int code = command_fork(&perf, argv, err) ?: command_release(&perf, err);

	if (code == -ENOENT)
		return fail(err, code, "stat needs perf, which is not on PATH: install linux-perf");
	return code ?: command_status(&perf, true);
}

int perf_stat(const struct target_spec *target, uint64_t duration_ns,
	      double counters[COUNTER_COUNT], struct error *err)
{
	CLEANUP(tree_free) struct tree tree = { 0 };
	CLEANUP(text_list_free) text_list argv = { 0 };
	AUTO_FCLOSE FILE *log = tmpfile();
	char text[8192] = "";

	if (!log)
		return fail_errno(err, -errno, "cannot make a file for perf's output");
	add_words(&argv, NAMES("perf", "stat", "-x", COUNTER_SEPARATOR, "--log-fd"));
	*vec_push(&argv) = xasprintf("%d", fileno(log));
	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		add_words(&argv, NAMES("-e", counter_events[counter]));
	tree_find(&tree, target);
	add_target(&argv, target, &tree, duration_ns);
	*vec_push(&argv) = NULL;

	struct cpu_times before = tree_times(&tree);
	uint64_t start_ns = monotonic_ns();
	int status = run(argv.at, err);
	double watched_ns = (double)(monotonic_ns() - start_ns);
	struct cpu_times after = tree_times(&tree);

	if (status < 0)
		return status;
	rewind(log);
	if (!fread(text, 1, sizeof(text) - 1, log) || !counters_parse(text, counters))
		return fail(err, -EIO, "perf stat counted nothing, and exited with status %d",
			    status);

	/* With -p, perf gives the times of its own child. The target's are in /proc. */
	if (target->kind != TARGET_COMMAND) {
		/* perf 6.1 adds the duration up once for each thread that it watches. */
		counters[COUNTER_ELAPSED] /=
			fmax(1, floor(counters[COUNTER_ELAPSED] / (double)duration_ns));

		double counted_share = counters[COUNTER_ELAPSED] / watched_ns;

		counters[COUNTER_USER] = fmax(0, after.user_ns - before.user_ns) * counted_share;
		counters[COUNTER_SYSTEM] =
			fmax(0, after.system_ns - before.system_ns) * counted_share;
	} else if (!isnan(counters[COUNTER_TASK_CLOCK])) {
		/* perf calls a time of 0 "not counted". */
		counters[COUNTER_USER] = fmax(0, counters[COUNTER_USER]);
		counters[COUNTER_SYSTEM] = fmax(0, counters[COUNTER_SYSTEM]);
	}
	return status;
}
