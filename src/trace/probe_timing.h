/* Timing our own reads under whatever probes are attached, to find what those cost. */
#pragma once

#include "analysis/calibration.h"
#include "base/error.h"
#include "system/loader/loader.h"

/* What a read of /dev/null costs a bystander, in ns. */
double time_empty_read(void);

/* Fills `stage`. Returns 0, or a negative errno with `err` filled. */
int time_probe_stage(struct loader *loader, struct probe_stage *stage, struct error *err);
