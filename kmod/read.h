/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* KMOD_TIME_READ, which shared.h describes. */
#pragma once

#include "shared.h"

/* Returns 0 or a negative errno, which may be a restart code. */
long read_request(struct kmod_read __user *user_request);
