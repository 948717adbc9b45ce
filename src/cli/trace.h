/* The life of one trace, which the default command and `top` share. cmd_trace.c has it. */
#pragma once

#include "capture/capture.h"
#include "cli/publish.h"
#include "system/http/listener.h"

struct trace {
	const struct options *options;
	struct output *output;
	struct listener listener;
	struct capture *capture;
	int signal_fd;
	uint64_t start_ns;
	int event;	 /* what ended the latest run: an enum capture_event, or a negative errno */
	int late_signal; /* one that came as the command ended, and must still stop the repeats */
	bool mutes_command;  /* a launched command is kept off the terminal */
	char *target;	     /* its name */
	struct result whole; /* the runs so far, or the intervals if the format shows their sum */
	struct error err;
};

/* Attaches and releases the command. Returns STATUS_OK, or the status to exit with. */
int trace_begin(struct trace *trace);

/* When the next interval or the whole trace ends, after the start. Missed intervals are skipped. */
uint64_t trace_due_ns(const struct trace *trace);

/* As capture_result(), with what only the command line knows. */
void trace_take_result(struct trace *trace, bool last, struct result *result);

/* Tells a launched command to end, if it has not. Returns `status`, or for 0 the command's own. */
int trace_end(struct trace *trace, int status);

/*
 * After a failure of ours, which `err` holds: reports it, stops tracing, and lets a launched
 * command run until it ends, -d is over or a signal comes. Returns the status to exit with.
 */
int trace_abandon(struct trace *trace);

void trace_close(struct trace *trace);
