/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The addresses of kernel functions that are not exported. */
#pragma once

/*
 * The function's first instruction, or NULL if the kernel lacks it or lets nobody probe it. It may
 * be no valid target for an indirect call, so call it through static_call(). No probe is left.
 */
void *symbol_find(const char *name);
