/* What this process is allowed to do, and giving up what it has no more use for. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/*
 * Takes up the capabilities that it is permitted. Returns 0 if it may then load tracing programs,
 * or -EPERM with a line naming what it lacks.
 */
int privileges_check(struct error *err);

/* These say what it would take to have the thing, given that we have been refused it. */
const char *privileges_cure_for_symbols(void);
const char *privileges_cure_for_perf_events(void);

/* Whether kernel.perf_event_paranoid or a missing capability rules perf events out. */
bool privileges_forbid_perf_events(void);

/* What is still to be done once tracing has begun. */
struct needs {
	bool perf_events; /* a CPU may come online */
	bool probes;	  /* another file method may turn up */
	bool files;	  /* the report replaces a file, which may be someone else's */
	bool stacks;	  /* the target's programs and libraries are still to be read */
	bool names;	  /* the files of container runtimes are still to be read */
	bool signals;	  /* the command may have changed its user */
};

/* Drops every capability that `needs` does not call for. */
void privileges_shed(struct needs needs);

/*
 * For a child that is about to run a command: leaves it the user's own rights, and none that were
 * granted to this program. Returns 0 or a negative errno.
 */
int privileges_withhold(void);
