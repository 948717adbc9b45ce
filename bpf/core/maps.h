/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The settings and maps of the core, and the helpers that all programs use. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/core/shared/cgroups.h"
#include "bpf/core/shared/control.h"
#include "bpf/core/shared/events.h"
#include "bpf/core/shared/preemption.h"
#include "bpf/hooks.h"

#ifndef LEAN
#define LEAN 0 /* see bpf/lean.bpf.c */
#endif

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define atomic_add(sum, amount) ((void)__sync_fetch_and_add(&(sum), amount))

const volatile __u32 shared_capacity;
const volatile __u16 traits[TABLE_COUNT][TRAIT_CALLS];
const volatile __u16 multiplexed_calls[MULTIPLEXED_CALLS]; /* the number of each, or 0 */

struct control control;
struct status status;

/* Where `entries` is 0 the loader sets the size, except that task storage has none. */
#define MAP(name, kind, key_type, value_type, entries, flags)                                      \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##kind);                                                 \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
		__uint(max_entries, entries);                                                      \
		__uint(map_flags, flags);                                                          \
	} name SEC(".maps")

#include "bpf/core/map_access.h"

MAP(cpus, PERCPU_ARRAY, __u32, struct cpu_state, 1, 0);
ACCESSOR(cpus)
MAP(threads, TASK_STORAGE, int, struct thread, 0, BPF_F_NO_PREALLOC);
MAP(records, ARRAY, __u32, struct record, 0, BPF_F_MMAPABLE);
MAP(record_index, HASH, struct row_key, __u32, 0, 0);
ACCESSOR(record_index)
MAP(sample_scratch, PERCPU_ARRAY, __u32, struct sample_event, 1, 0);

/* The ids that the user named, as the loader's pid namespace has them. */
MAP(roots, HASH, __u32, __u8, MAX_ROOTS, 0);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps"), sleeps SEC(".maps");

/*
 * Turns a pointer into a number, on which the verifier allows arithmetic and which a global
 * function can take. Converting to the processor's own byte order does that, and compiles to
 * nothing. Negating would too, but the verifier of Linux 6.17.0 to 6.17.2 can oops on it.
 */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm("%0 = le64 %0" : "+r"(address));
	return address;
}

static __always_inline void *only_value(void *map)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(map, &zero);
}

static __always_inline struct record *record_at(__u32 index)
{
	return bpf_map_lookup_elem(&records, &index);
}

static __always_inline __u16 traits_of(__u64 call)
{
	__u64 nr = (__u32)call;

	barrier_var(nr); /* Otherwise clang checks the bound on another copy of the number. */
	if (likely(nr < TRAIT_CALLS)) {
		nr += call & CALL_COMPAT ? TABLE_COMPAT * TRAIT_CALLS : 0;
		barrier_var(nr); /* Linux 6.1 forgets the bound of a number that was spilled. */
		return ((const volatile __u16 *)traits)[nr % (2 * TRAIT_CALLS)];
	}
	nr -= FIRST_HIGH_CALL;
	barrier_var(nr);
	return nr < TRAIT_CALLS && !(call & CALL_COMPAT) ? traits[TABLE_HIGH][nr] : 0;
}

static __always_inline enum byte_source byte_source_of(__u64 call)
{
	return traits_of(call) >> TRAIT_BYTES_SHIFT & 7;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}
