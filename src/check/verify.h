/*
 * Puts each engine's split of read() beside one that is made without tracing: by the module if it
 * is loaded, and otherwise by the user-space ladder.
 */
#pragma once

#include "base/error.h"
#include "model/request.h"
#include "model/sheet.h"

/*
 * `tracing` narrows the engines and is passed on to them; its target is ignored. An engine that
 * this machine lacks is reported in the sheet, and is an error only if it leaves none.
 *
 * Fills `sheet`, which the caller frees, and returns the number of mismatches, or a negative errno
 * with `err` filled.
 */
int verify(const struct verify_request *request, const struct trace_request *tracing,
	   struct sheet *sheet, struct error *err);
