/* `top`: a live view of each interval. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include "analysis/advice/advice.h"
#include "analysis/fold.h"
#include "analysis/merge.h"
#include "base/clock.h"
#include "cli/command.h"
#include "cli/status.h"
#include "cli/terminal.h"
#include "cli/trace.h"

/* The whole run is kept without its groups, so that it stays small. */
static void take_interval(struct trace *trace, struct top_view *view, bool last)
{
	CLEANUP(result_free) struct result result = { 0 };

	trace_take_result(trace, last, &result);

	struct result sums = result_without_groups(&result);

	result_merge(&trace->whole, &sums);
	top_view_show(view, &result);
}

/* Returns the event that ended it, or a negative errno. The key q counts as the time being up. */
static int watch(struct trace *trace, struct top_view *view, int terminal_fd)
{
	AUTO_CLOSE int wake_fd = epoll_create1(EPOLL_CLOEXEC);
	uint64_t due_ns = trace_due_ns(trace);

	if (wake_fd < 0 ||
	    epoll_ctl(wake_fd, EPOLL_CTL_ADD, terminal_fd, &(struct epoll_event){ EPOLLIN }) ||
	    epoll_ctl(wake_fd, EPOLL_CTL_ADD, trace->signal_fd, &(struct epoll_event){ EPOLLIN }))
		return fail_errno(&trace->err, -errno, "cannot watch the terminal");
	for (;;) {
		terminal_draw(view);

		int event = capture_wait(trace->capture, due_ns, wake_fd, &trace->err);

		if (event == CAPTURE_WOKEN &&
		    poll(&(struct pollfd){ trace->signal_fd, POLLIN }, 1, 0) <= 0) {
			if (!terminal_take_keys(view))
				return CAPTURE_TIME_UP;
		} else if (event == CAPTURE_TIME_UP && due_ns < trace->options->duration_ns) {
			take_interval(trace, view, false);
			due_ns = trace_due_ns(trace);
		} else {
			return event;
		}
	}
}

static int run_top(const struct options *options)
{
	CLEANUP(trace_close)
	struct trace trace = { options, .signal_fd = -1, .mutes_command = true };
	CLEANUP(top_view_free) struct top_view view = { .sort = options->sort };
	struct options once = *options;

	if (terminal_check(&trace.err) || output_open(&trace.output, "-", &trace.err))
		return complain(STATUS_FAILED, &trace.err);

	int status = trace_begin(&trace);

	if (status != STATUS_OK)
		return status;
	trace.event = terminal_open(publish_wants_colour(trace.output), &trace.err);
	if (trace.event >= 0)
		trace.event = watch(&trace, &view, trace.event);
	terminal_close();
	if (trace.event < 0)
		return trace_abandon(&trace);
	take_interval(&trace, &view, true);
	advise(&trace.whole);
	once.interval_ns = 0;
	/* This fails only if the terminal has gone, and then nobody is left to tell. */
	publish(trace.output, &trace.whole, &once, &trace.err);
	return trace_end(&trace, STATUS_OK);
}

static int default_view(struct options *options, struct error *err UNUSED)
{
	options->format = format_for_path(NULL);
	options->interval_ns = options->interval_ns ?: NS_PER_S;
	if (!options->by_given)
		options->request.by = (struct grouping){ BY_FILE, BY_PEER };
	return 0;
}

static const struct option_group view_options = {
	.title = "Output",
	OPTIONS({ 'i', NULL, "SECONDS", "draw it again at this interval (1)", .set = set_interval },
		SORT_OPTION),
	.finish = default_view,
};

const struct command top_command = {
	.name = "top",
	.summary = "watch the calls live, and open any of them",
	.usage = "top [options] TARGET",
	.about = "Shows each interval's calls. The arrows choose one, and Enter opens its parts,\n"
		 "the reasons of its waits, and its files or whatever --by names. The keys c, w,\n"
		 "s, n, e, p and m sort by cpu, wait, stall, calls, errors, p99 and max. Space\n"
		 "pauses. q ends it, and leaves a report of the whole run.\n",
	.epilogue =
		"Example:\n  sudo syscall-split top -p \"$(pidof nginx)\"\n\n" TRACING_STATUS_HELP,
	.groups = GROUPS(&target_options, &tracing_options, &engine_options, &view_options,
			 &light_options, &general_options),
	.run = run_top,
};
