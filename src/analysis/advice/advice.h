/* What the target could change, and the time that it would save. The rules are in advice/. */
#pragma once

#include "model/result.h"

/* Replaces the result's advice with at most three findings, the largest first. */
void advise(struct result *result);
