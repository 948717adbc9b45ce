/* Sets of CPUs, as words of 64 bits, and the kernel's way of listing them. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

static inline bool cpus_have(const __u64 *words, size_t cpu)
{
	return words[cpu / 64] >> cpu % 64 & 1;
}

/* Adds those of a list such as "1,4-7" that are below `count`. It stops at anything else. */
void cpus_add_list(__u64 *words, size_t count, const char *list);

/* Adds those that `isolcpus` keeps the scheduler from moving tasks to. */
void cpus_add_isolated(__u64 *words, size_t count);
