/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* KMOD_TIME_CLOCK, which shared.h describes. */
#pragma once

#include "shared.h"

/* Returns 0 or a negative errno. */
long clock_request(struct kmod_clock __user *user_request);
