/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The shared page, which shared.h describes. */
#pragma once

#include <linux/mm.h>

/* Returns 0 or a negative errno. */
int page_map(struct vm_area_struct *area);
