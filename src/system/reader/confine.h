/* Taking from the reader all that it does not need. */
#pragma once

#include <stdbool.h>

/* Gives up the user, the capabilities, and nearly all system calls. Returns whether it could. */
bool confine(void);

/*
 * Sets how much memory there is beyond what is in use now. Only the reading of a file needs much,
 * and that is paid for from an allowance. libdw has none, so a rule for unwinding gets little.
 */
void confine_memory(bool reads_file);
