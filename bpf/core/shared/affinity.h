/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sets of CPUs, laid out as the kernel's. */
#pragma once

#include "bpf/core/shared/rows.h"

#define CPUS_PER_WORD 64
#define CPU_WORDS 128 /* for the largest CONFIG_NR_CPUS */

struct affinity {
	__u64 isolated[CPU_WORDS]; /* the loader's word that the scheduler moves no task there */
	__u64 usable[CPU_WORDS];   /* collect_cpus() adds those on which a target can run */
} __attribute__((aligned(64)));
