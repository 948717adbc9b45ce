/* The default command: trace a target, and report at its end and at intervals. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "analysis/advice/advice.h"
#include "analysis/counters.h"
#include "analysis/heaviest.h"
#include "base/clock.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "cli/status.h"
#include "cli/trace.h"
#include "system/host/facts.h"
#include "system/host/priority.h"
#include "system/host/privileges.h"
#include "system/target/name.h"

#define EXIT_POLL_MS 10
#define PATIENCE_MS 1000
#define LAST_SCRAPE_NS (60 * NS_PER_S) /* for so long a cgroup that has gone keeps its series */

void trace_close(struct trace *trace)
{
	result_free(&trace->whole);
	free(trace->target);
	capture_close(trace->capture);
	listener_close(&trace->listener);
	output_close(trace->output);
	release_fd(&trace->signal_fd);
}

static bool has_command(const struct trace *trace)
{
	return trace->options->request.target.kind == TARGET_COMMAND;
}

/* One write, because scripts wait for this line and may read it as soon as it begins. */
static void announce(const struct trace *trace, const struct capture_scope *scope)
{
	const struct target_spec *target = &trace->options->request.target;
	bool endless = !has_command(trace) && trace->options->duration_ns == UINT64_MAX;
	char aside[80] = "";
	char probes[16] = "";
	char runs[32] = "";

	if (scope->probe_type != PROBE_AUTO)
		snprintf(probes, sizeof(probes), " (%s)", probe_type_names[scope->probe_type]);
	if (target->kind == TARGET_THREAD)
		snprintf(aside, sizeof(aside), " (only its thread %d)", target->ids.at[0]);
	else if (scope->thread)
		snprintf(aside, sizeof(aside), " (%d is a thread of process %d)", scope->thread,
			 scope->owner);
	else if (target->named_by)
		snprintf(aside, sizeof(aside), " (and any that join the %s, also after a restart)",
			 group_key_names[target->named_by]);
	else if (target->kind == TARGET_CGROUP)
		snprintf(aside, sizeof(aside), " (and any that join the cgroup)");
	if (trace->options->repeats > 1)
		snprintf(runs, sizeof(runs), ", for %u runs", trace->options->repeats);
	fprintf(stderr, "Tracing %u process%s%s with the %s engine%s%s%s%s.%s\n", scope->processes,
		scope->processes == 1 ? "" : "es", aside, engine_names[scope->engine], probes, runs,
		trace->listener.server ? ", for " : "", trace->listener.url,
		endless ? " Ctrl-C ends it." : "");
}

/* The command is forked inside capture_open(), and inherits the streams of that moment. */
static int open_capture(struct trace *trace)
{
	AUTO_CLOSE int null = trace->mutes_command && has_command(trace)
				      ? open("/dev/null", O_RDWR | O_CLOEXEC)
				      : -1;
	int kept[STDERR_FILENO + 1];

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		kept[fd] = null >= 0 && isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
		if (kept[fd] >= 0)
			dup2(null, fd);
	}
	int code = capture_open(&trace->capture, &trace->options->request, &trace->err);

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (kept[fd] >= 0)
			dup2(kept[fd], fd);
		release_fd(&kept[fd]);
	}
	return code;
}

static int start(struct trace *trace, struct capture_scope *scope)
{
	trace->target = trace->target ?: target_name(&trace->options->request.target);

	int code = open_capture(trace);

	if (!code && trace->signal_fd < 0) {
		trace->signal_fd = signals_open(&trace->err);
		code = trace->signal_fd < 0 ? trace->signal_fd : 0;
	}
	return code ?: capture_start(trace->capture, scope, &trace->err);
}

int trace_begin(struct trace *trace)
{
	size_t done = trace->whole.runs.len;
	struct capture_scope scope = { 0 };
	int code = start(trace, &scope);
	/* Ctrl-C between two runs also kills the held command, which may be why `code` is set. */
	int stop = done ? trace->late_signal ?: signals_take(trace->signal_fd, 0).number : 0;

	if (stop)
		return STATUS_SIGNALLED + stop;
	if (code)
		return complain(STATUS_FAILED, &trace->err);

	/* Each run loads and attaches afresh, so only the last can do without capabilities. */
	if (done + 1 >= trace->options->repeats) {
		priority_reserve();
		privileges_shed((struct needs){
			.perf_events = scope.samples && host_has_offline_cpus(),
			.probes = scope.engine != ENGINE_SAMPLE,
			.files = output_replaces_file(trace->output),
			.stacks =
				trace->options->request.stacks || trace->options->request.slow.most,
			.names = trace->options->request.target.named_by ||
				 grouping_keys(trace->options->request.by) & OWNER_KEYS,
			.signals = has_command(trace),
		});
	}
	trace->start_ns = monotonic_ns();
	if (!done)
		announce(trace, &scope);
	if (has_command(trace) && command_release(capture_command(trace->capture), &trace->err)) {
		int status = command_status(capture_command(trace->capture), true);
		bool exec_failed = status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND;

		return complain(exec_failed ? status : STATUS_FAILED, &trace->err);
	}
	return STATUS_OK;
}

void trace_take_result(struct trace *trace, bool last, struct result *result)
{
	capture_result(trace->capture, last, result);
	result->target = xstrdup(trace->target);
	result->command = target_command_line(&trace->options->request.target);
	result->ending = has_command(trace) && trace->event == CAPTURE_TARGET_GONE ? ENDING_COMMAND
										   : ENDING_CUT;
}

static void add_to_counters(struct trace *trace, struct result *result)
{
	size_t most = trace->options->format->most_names;
	uint64_t kept_ns = 2 * trace->options->interval_ns +
			   (result_is_crowded(&trace->whole, most) ? 0 : LAST_SCRAPE_NS);

	if (result_has_cgroups(&trace->whole)) {
		CLEANUP(groups_free) group_list present = capture_cgroups(trace->capture, kept_ns);

		result_retire(&trace->whole, &present);
	}
	result_merge_counters(&trace->whole, result, most);
}

/* With --listen, only -o gets a copy. */
static bool has_output(const struct trace *trace)
{
	return !trace->listener.server || trace->options->output_path;
}

static int report_counters(struct trace *trace)
{
	int code = has_output(trace) ? publish_interval(trace->output, &trace->whole,
							trace->options, &trace->err)
				     : 0;

	if (code || !trace->listener.server)
		return code;

	AUTO_FREE char *page = NULL;
	FILE *out = xmemstream(&page, NULL);

	report_prometheus(out, &trace->whole, &(struct report_style){ .interval = true });
	fclose(out);
	return listener_publish(&trace->listener, page, strlen(page), &trace->err);
}

static int report_interval(struct trace *trace, bool last)
{
	CLEANUP(result_free) struct result result = { 0 };
	int code = 0;

	trace_take_result(trace, last, &result);
	if (trace->options->format->scraped) {
		add_to_counters(trace, &result);
		return last ? 0 : report_counters(trace);
	}
	if (!(last && publish_redraws(trace->output, trace->options)))
		code = publish_interval(trace->output, &result, trace->options, &trace->err);
	if (trace->options->format->for_people)
		result_merge_heaviest(&trace->whole, &result, MOST_KEPT_NAMES);
	return code;
}

uint64_t trace_due_ns(const struct trace *trace)
{
	uint64_t duration_ns = trace->options->duration_ns,
		 interval_ns = trace->options->interval_ns;
	uint64_t elapsed_ns = monotonic_ns() - trace->start_ns;
	uint64_t due_ns = interval_ns ? (elapsed_ns + interval_ns / 2) / interval_ns * interval_ns +
						interval_ns
				      : duration_ns;

	return due_ns < duration_ns ? due_ns : duration_ns;
}

/* Returns the event that ended it, or a negative errno. */
static int follow(struct trace *trace)
{
	for (;;) {
		uint64_t due_ns = trace_due_ns(trace);
		int event = capture_wait(trace->capture, due_ns, trace->signal_fd, &trace->err);

		if (event != CAPTURE_TIME_UP || due_ns == trace->options->duration_ns)
			return event;
		int code = report_interval(trace, false);

		if (code)
			return code == -EPIPE && !has_command(trace) ? CAPTURE_TIME_UP : code;
	}
}

static int report(struct trace *trace)
{
	const struct options *options = trace->options;
	int code = 0;

	if (options->interval_ns)
		code = report_interval(trace, true);
	else if (!options->repeats)
		trace_take_result(trace, true, &trace->whole);
	if (!code && has_output(trace) &&
	    (!options->interval_ns || options->format->for_people || options->format->scraped)) {
		/* A sum of intervals or runs has only the first one's advice. */
		advise(&trace->whole);
		code = publish(trace->output, &trace->whole, options, &trace->err);
	}
	return code && (code != -EPIPE || has_command(trace)) ? complain(STATUS_FAILED, &trace->err)
							      : STATUS_OK;
}

/* A command may take its time or ignore what it was sent, so one more signal ends both of us. */
static int await_command(struct trace *trace)
{
	/* timeout(1) signals us and then our group, which is one request and not two. */
	for (int number; (number = signals_take(trace->signal_fd, 0).number);)
		trace->late_signal = number;

	for (uint64_t waited_ms = 0;; waited_ms += EXIT_POLL_MS) {
		int status = command_status(capture_command(trace->capture), false);

		if (status >= 0)
			return status;
		if (waited_ms == PATIENCE_MS)
			print_message("waiting for the command to exit; Ctrl-C kills it");
		if (signals_take(trace->signal_fd, EXIT_POLL_MS).number) {
			command_signal(capture_command(trace->capture), SIGKILL);
			return STATUS_SIGNALLED + SIGKILL;
		}
	}
}

/* Tells the command to end, if it has not ended or been told, and returns the exit status. */
static int end_command(struct trace *trace)
{
	int event = trace->event;

	if (event == CAPTURE_WOKEN) {
		struct stop_signal stop = signals_take(trace->signal_fd, 0);

		if (!stop.from_terminal)
			command_signal(capture_command(trace->capture), stop.number);
	} else if (event != CAPTURE_TARGET_GONE) {
		command_signal(capture_command(trace->capture), SIGTERM);
	}

	int status = await_command(trace);

	return event == CAPTURE_TIME_UP && status == STATUS_SIGNALLED + SIGTERM ? STATUS_OK
										: status;
}

int trace_end(struct trace *trace, int status)
{
	int its_status = has_command(trace) ? end_command(trace) : STATUS_OK;

	return status == STATUS_OK ? its_status : status;
}

int trace_abandon(struct trace *trace)
{
	int status = complain(STATUS_FAILED, &trace->err);

	capture_stop(trace->capture);
	if (has_command(trace))
		trace->event = capture_wait(trace->capture, trace->options->duration_ns,
					    trace->signal_fd, &trace->err);
	return trace_end(trace, status);
}

static int trace_once(struct trace *trace)
{
	int status = trace_begin(trace);

	if (status != STATUS_OK)
		return status;
	trace->event = follow(trace);
	if (trace->event < 0)
		return trace_abandon(trace);
	if (trace->event == CAPTURE_TARGET_GONE &&
	    trace->options->request.target.kind == TARGET_CGROUP) {
		AUTO_FREE char *cause =
			xasprintf("%s has been removed, which ends the trace", trace->target);

		print_message(cause);
	}
	return trace_end(trace, report(trace));
}

static void note_early_end(struct trace *trace, enum note_kind kind)
{
	AUTO_FREE char *which =
		xasprintf("%zu of %u", trace->whole.runs.len, trace->options->repeats);

	note_add(&trace->whole.notes, kind, which, 0);
}

/* Follows a run that has begun, adds it to the whole, and returns its status. */
static int add_run(struct trace *trace)
{
	struct result result = { 0 };

	trace->event = follow(trace);
	if (trace->event < 0)
		return trace_abandon(trace);
	trace_take_result(trace, true, &result);
	*vec_push(&result.runs) = result_as_run(&result);
	result_merge_heaviest(&trace->whole, &result, MOST_KEPT_NAMES);

	int status = end_command(trace);

	if (status != STATUS_OK || trace->event == CAPTURE_WOKEN)
		note_early_end(trace, NOTE_RUN_FAILED);
	return status;
}

/* Each run is calibrated anew, so the spread between runs holds the calibration's too. */
static int trace_repeatedly(struct trace *trace)
{
	const struct result *whole = &trace->whole;
	int status = STATUS_OK;

	while (status == STATUS_OK && whole->runs.len < trace->options->repeats &&
	       trace->event != CAPTURE_WOKEN) {
		size_t done = whole->runs.len;

		status = trace_begin(trace) ?: add_run(trace);
		if (done && whole->runs.len == done)
			note_early_end(trace, NOTE_RUNS_STOPPED);
		capture_close(trace->capture);
		trace->capture = NULL;
	}
	return whole->runs.len ? report(trace) ?: status : status;
}

int run_trace(const struct options *options)
{
	CLEANUP(trace_close) struct trace trace = { .options = options, .signal_fd = -1 };

	/* The output comes first: a bad path is refused before anything is attached or launched. */
	if (publish_open(&trace.output, options, &trace.err) ||
	    (options->listen && listener_open(&trace.listener, options->listen, &trace.err)))
		return complain(STATUS_FAILED, &trace.err);
	if (!options->repeats)
		return trace_once(&trace);
	signals_keep_for_children();
	return trace_repeatedly(&trace);
}

const struct command trace_command = {
	.usage = "[options] TARGET",
	.about =
		"Shows where the time of a program's system calls goes: entering the kernel,\n"
		"dispatch, the file layer, the operation itself, and waiting. Each figure is what\n"
		"the call costs when nobody is tracing.\n",
	.epilogue =
		"Examples:\n"
		"  sudo syscall-split -p \"$(pidof -s redis-server)\" -d 10\n"
		"  sudo syscall-split --container web -d 10\n"
		"  sudo syscall-split -o find.json -- find /usr -name '*.h'\n"
		"\n"
		"The report goes to standard output, or with a command to standard error.\n" TRACING_STATUS_HELP,
	.groups = GROUPS(&target_options, &tracing_options, &repeat_options, &engine_options,
			 &table_options, &output_options, &live_options, &slow_options,
			 &stack_options, &light_options, &argument_options, &general_options),
	.run = run_trace,
};
