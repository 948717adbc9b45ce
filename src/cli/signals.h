/* The signals that end a trace. They arrive through a descriptor, so there is no handler. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct stop_signal {
	int number;	    /* 0 if none came */
	bool from_terminal; /* then the whole foreground process group has had it */
};

/*
 * Gives every child that is forked from now on the mask and dispositions of this moment, whatever
 * signals_open() has done by then. Call it once.
 */
void signals_keep_for_children(void);

/*
 * Blocks SIGINT, SIGTERM and, unless it is ignored as under nohup, SIGHUP. Makes a failed write an
 * error rather than a signal. Returns a descriptor for signals_take(), or a negative errno.
 */
int signals_open(struct error *err);

/* Takes one pending signal, waiting up to `timeout_ms` for it. */
struct stop_signal signals_take(int fd, int timeout_ms);
