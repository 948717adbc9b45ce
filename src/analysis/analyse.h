/* The one way from evidence to a result. Every correction is made here or in what this calls. */
#pragma once

#include "model/evidence.h"
#include "model/result.h"

/* Fills `result`, which the caller frees. The same evidence always gives the same result. */
void analyse(const struct evidence *evidence, struct result *result);
