/* What the target could change, and the time that it would save. */
#pragma once

#include "model/result.h"

/* Replaces the result's advice with the findings of causes.c, the largest first. */
void advise(struct result *result);
