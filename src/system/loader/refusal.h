/* Why a kernel would not load our programs. */
#pragma once

#include "base/error.h"

/* `code` is the negative errno of the loading. Fills `err`, and returns a negative errno. */
int explain_refusal(int code, struct error *err);
