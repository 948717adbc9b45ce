/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* All state of the programs. The loader sizes the maps that give no size here. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/shared.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define atomic_add(sum, amount) ((void)__sync_fetch_and_add(&(sum), amount))

const volatile __u32 shared_capacity;
const volatile __u32 grouping; /* constant, so the verifier drops the code for the others */
const volatile bool sends_stacks, sends_wait_stacks, copies_stacks;
const volatile __u8 traits[2][TRAIT_CALLS];

struct control control;
struct status status;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct record);
} records SEC(".maps");

/* Under --light, one beside each shared record. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct row_lanes);
} row_lanes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct row_key);
	__type(value, __u32);
} record_index SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64); /* a group */
	__type(value, struct label);
} labels SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 4);
	__type(key, __u32);
	__type(value, struct roomy_label);
} label_scratch SEC(".maps");

/* From a file's identity to its group, so that its path is walked once. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, __u64);
} file_groups SEC(".maps");

/* The ids that the user named, as the loader's pid namespace has them. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_ROOTS);
	__type(key, __u32);
	__type(value, __u8);
} roots SEC(".maps");

/* The addresses of the file methods that have probes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 128);
	__type(key, __u64);
	__type(value, __u8);
} probed_methods SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} stacks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sample_event);
} sample_scratch SEC(".maps");

/* A number that stands for a pointer. The verifier allows arithmetic on it once it is negated. */
static __always_inline __u64 identity_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm("%0 = -%0" : "+r"(address));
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

static __always_inline __u8 traits_of(__u64 call)
{
	__u64 nr = (__u32)call;

	barrier_var(nr); /* or the bound is checked on another copy of the number */
	if (nr >= TRAIT_CALLS)
		return 0;
	return call & CALL_COMPAT ? traits[1][nr] : traits[0][nr];
}
