/* What this process is allowed to do. */
#pragma once

#include "base/error.h"

/* Returns 0 if it may load tracing programs, or -EPERM with a line naming what it lacks. */
int privileges_check(struct error *err);
