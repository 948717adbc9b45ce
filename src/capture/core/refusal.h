/* Why a kernel would not load our programs. */
#pragma once

#include "base/error.h"

#define KERNEL_ENOTSUPP 524 /* an errno that has no name in user space */

/* `code` is the negative errno of the loading. Fills `err`, and returns a negative errno. */
int explain_refusal(int code, struct error *err);
