/* Dividing the count of faults among their sites. */
#pragma once

#include "analysis/faults/sites.h"

void divide_counts(struct division *self, const struct evidence *evidence);
