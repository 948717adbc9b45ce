/* The lines of the table format that say why calls waited. */
#pragma once

#include <stdio.h>

#include "model/result.h"

/* `brief` is for one interval of many. */
void print_waits(FILE *out, const struct result *result, bool brief);
