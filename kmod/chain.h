/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* KMOD_RUN_CHAIN, which shared.h describes. */
#pragma once

#include "shared.h"

/* Returns 0 or a negative errno. */
long chain_request(struct kmod_chain __user *user_request);
