/* The table's lines about the threads' whole time, their rivals, and their page faults. */
#pragma once

#include <stdio.h>

#include "model/result.h"

/* Each prints nothing if it has nothing to show. With `brief`, that takes more. */
void print_thread_time(FILE *out, const struct result *result);
void print_rivals(FILE *out, const struct result *result, bool brief);
void print_faults(FILE *out, const struct result *result, bool brief);

/* `12289 page faults (3 major) took 40ms of CPU time`. The caller frees it. */
char *faults_heading(const struct result *result);
