/* The `probe` engine: which functions are probed, with which kind of probe, and at what cost. */
#pragma once

#include "model/result.h"
#include "system/loader/loader.h"
#include "system/symbols/kernel.h"
#include "trace/probe_budget.h"

struct probing;

/*
 * Tries the kinds of probe that the request allows, keeps the first that attaches and fires, and
 * fills `calibration->probes`. The loader's syscall programs must be attached and calibrated, and
 * it and `symbols`, which may be NULL, must outlive the result.
 *
 * Returns 0, or a negative errno with `err` saying why for each kind. Under `auto` it also fails on
 * a machine that is too busy for probes, and notes that in `outset`.
 */
int probing_open(struct probing **result, struct loader *loader,
		 const struct kernel_symbols *symbols, const struct trace_request *request,
		 struct calibration *calibration, struct result *outset, struct error *err);

/* Takes the probes off. Accepts NULL. */
void probing_close(struct probing *probing);

enum probe_type probing_type(const struct probing *probing);

/*
 * Probes the methods that the target has been seen to use. Under `auto`, takes all probes off if
 * they cost the machine too much. Call it several times a second.
 */
void probing_tick(struct probing *probing);

enum probing_state probing_state(const struct probing *probing);

/* The `vfs` functions that got their probes. */
const text_list *probing_splits(const struct probing *probing);

/* Notes the methods that could not be probed, and if the probes were taken off. */
void probing_note(const struct probing *probing, struct result *result);
