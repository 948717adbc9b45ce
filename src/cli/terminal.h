/* The whole terminal, through ncurses. There is one, and it is put back on any exit but SIGKILL. */
#pragma once

#include "base/error.h"
#include "report/top_view.h"

/*
 * Returns 0 if standard input and output are a terminal that can be drawn on, or a negative errno.
 */
int terminal_check(struct error *err);

/* Returns a descriptor that is readable after a key or a change of size, or a negative errno. */
int terminal_open(bool colour, struct error *err);

/* Also accepts a terminal that is not open. */
void terminal_close(void);

/* Applies the keys that have come. Returns false if one ends the view, or the terminal has gone. */
bool terminal_take_keys(struct top_view *view);

void terminal_draw(struct top_view *view);
