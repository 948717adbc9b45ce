/* The default command: trace a target, and report at its end and at intervals. */
#include <errno.h>
#include <signal.h>

#include "analysis/advice.h"
#include "analysis/merge.h"
#include "base/clock.h"
#include "capture/capture.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "cli/status.h"
#include "system/host/facts.h"
#include "system/host/privileges.h"

#define EXIT_POLL_MS 10
#define PATIENCE_MS 1000

struct run {
	const struct options *options;
	struct output *output;
	struct capture *capture;
	int signal_fd;
	uint64_t start_ns;
	struct result whole; /* the intervals so far, if the format shows their sum */
	struct error err;
};

static void run_close(struct run *run)
{
	result_free(&run->whole);
	capture_close(run->capture);
	output_close(run->output);
	release_fd(&run->signal_fd);
}

static bool has_command(const struct run *run)
{
	return run->options->request.target.kind == TARGET_COMMAND;
}

/* One write, because scripts wait for this line and may read it as soon as it begins. */
static void announce(const struct run *run, const struct capture_scope *scope)
{
	const struct target_spec *target = &run->options->request.target;
	bool endless = !has_command(run) && run->options->duration_ns == UINT64_MAX;
	char aside[80] = "";
	char probes[16] = "";

	if (scope->probe_type != PROBE_AUTO)
		snprintf(probes, sizeof(probes), " (%s)", probe_type_names[scope->probe_type]);
	if (target->kind == TARGET_THREAD)
		snprintf(aside, sizeof(aside), " (only its thread %d)", target->ids.at[0]);
	else if (scope->thread)
		snprintf(aside, sizeof(aside), " (%d is a thread of process %d)", scope->thread,
			 scope->owner);
	else if (target->kind == TARGET_CGROUP)
		snprintf(aside, sizeof(aside), " (and any that join the cgroup)");
	fprintf(stderr, "Tracing %u process%s%s with the %s engine%s.%s\n", scope->processes,
		scope->processes == 1 ? "" : "es", aside, engine_names[scope->engine], probes,
		endless ? " Ctrl-C ends it." : "");
}

/* The output comes first: a bad path must be refused before anything is attached or launched. */
static int begin(struct run *run)
{
	struct capture_scope scope;

	if (publish_open(&run->output, run->options, &run->err) ||
	    capture_open(&run->capture, &run->options->request, &run->err))
		return complain(STATUS_FAILED, &run->err);

	run->signal_fd = signals_open(&run->err);
	if (run->signal_fd < 0 || capture_start(run->capture, &scope, &run->err))
		return complain(STATUS_FAILED, &run->err);

	privileges_shed((struct needs){
		.perf_events = scope.samples && host_has_offline_cpus(),
		.probes = scope.engine != ENGINE_SAMPLE,
		.files = output_replaces_file(run->output),
		.stacks = run->options->request.stacks,
		.signals = has_command(run),
	});
	run->start_ns = monotonic_ns();
	announce(run, &scope);
	if (has_command(run) && command_release(capture_command(run->capture), &run->err)) {
		int status = command_status(capture_command(run->capture), true);
		bool exec_failed = status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND;

		return complain(exec_failed ? status : STATUS_FAILED, &run->err);
	}
	return STATUS_OK;
}

static int report_interval(struct run *run, bool last)
{
	CLEANUP(result_free) struct result result = { 0 };
	int code = 0;

	capture_result(run->capture, last, &result);
	if (run->options->format->scraped) {
		result_merge(&run->whole, &result);
		return last ? 0
			    : publish_interval(run->output, &run->whole, run->options, &run->err);
	}
	if (!(last && publish_redraws(run->output, run->options)))
		code = publish_interval(run->output, &result, run->options, &run->err);
	if (run->options->format->for_people)
		result_merge(&run->whole, &result);
	return code;
}

/* Returns the event that ended it, or a negative errno. Intervals that were missed are skipped. */
static int follow(struct run *run)
{
	uint64_t duration_ns = run->options->duration_ns;
	uint64_t interval_ns = run->options->interval_ns;

	for (;;) {
		uint64_t elapsed_ns = monotonic_ns() - run->start_ns;
		uint64_t due_ns =
			interval_ns ? (elapsed_ns + interval_ns / 2) / interval_ns * interval_ns +
					      interval_ns
				    : duration_ns;
		int event = capture_wait(run->capture, due_ns < duration_ns ? due_ns : duration_ns,
					 run->signal_fd, &run->err);

		if (event != CAPTURE_TIME_UP || due_ns >= duration_ns)
			return event;

		int code = report_interval(run, false);

		if (code)
			return code == -EPIPE ? CAPTURE_TIME_UP : code;
	}
}

static int report(struct run *run)
{
	const struct options *options = run->options;
	int code = 0;

	if (options->interval_ns)
		code = report_interval(run, true);
	else
		capture_result(run->capture, true, &run->whole);
	if (!code &&
	    (!options->interval_ns || options->format->for_people || options->format->scraped)) {
		advise(&run->whole); /* a sum of intervals has only the first one's advice */
		code = publish(run->output, &run->whole, options, &run->err);
	}
	return code && code != -EPIPE ? complain(STATUS_FAILED, &run->err) : STATUS_OK;
}

/* A command may take its time or ignore what it was sent, so one more signal ends both of us. */
static int await_command(struct run *run)
{
	/* timeout(1) signals us and then our group, which is one request and not two. */
	while (signals_take(run->signal_fd, 0).number)
		continue;

	for (uint64_t waited_ms = 0;; waited_ms += EXIT_POLL_MS) {
		int status = command_status(capture_command(run->capture), false);

		if (status >= 0)
			return status;
		if (waited_ms == PATIENCE_MS)
			print_message("waiting for the command to exit; Ctrl-C kills it");
		if (signals_take(run->signal_fd, EXIT_POLL_MS).number) {
			command_signal(capture_command(run->capture), SIGKILL);
			return STATUS_SIGNALLED + SIGKILL;
		}
	}
}

/* Tells the command to end, if it has not ended or been told, and returns the exit status. */
static int end_command(struct run *run, int event)
{
	if (event == CAPTURE_WOKEN) {
		struct stop_signal stop = signals_take(run->signal_fd, 0);

		if (!stop.from_terminal)
			command_signal(capture_command(run->capture), stop.number);
	} else if (event != CAPTURE_TARGET_GONE) {
		command_signal(capture_command(run->capture), SIGTERM);
	}

	int status = await_command(run);

	return event == CAPTURE_TIME_UP && status == STATUS_SIGNALLED + SIGTERM ? STATUS_OK
										: status;
}

int run_trace(const struct options *options)
{
	CLEANUP(run_close) struct run run = { .options = options, .signal_fd = -1 };
	int status = begin(&run);

	if (status != STATUS_OK)
		return status;

	int event = follow(&run);

	if (event < 0)
		capture_stop(run.capture);
	status = event < 0 ? complain(STATUS_FAILED, &run.err) : report(&run);
	if (!has_command(&run))
		return status;

	int its_status = end_command(&run, event);

	return status == STATUS_OK ? its_status : status;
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
		"  sudo syscall-split -o find.json -- find /usr -name '*.h'\n"
		"\n"
		"The report goes to standard output, or with a command to standard error.\n" TRACING_STATUS_HELP,
	.groups = GROUPS(&target_options, &tracing_options, &engine_options, &table_options,
			 &output_options, &live_options, &stack_options, &light_options,
			 &general_options),
	.run = run_trace,
};
