/* Measuring what tracing costs on this machine, by tracing ourselves for a moment. */
#pragma once

#include "base/error.h"
#include "system/loader/loader.h"
#include "trace/ledger.h"

/*
 * Fills `calibration`, and leaves the programs attached and told of their costs. `sampling` asks
 * for the samples to be calibrated too; it becomes the kernel's negative errno if it refuses them.
 */
int calibrate(struct loader *loader, struct ledger *ledger, int *sampling,
	      struct calibration *calibration, struct error *err);
