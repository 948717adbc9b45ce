/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * From Linux 7.0 a raw tracepoint's program can be preempted. Until its thread runs again, the
 * kernel either skips that program for all other threads on the CPU, or runs it beside itself, and
 * then two threads write one CPU's state. So a program NAME can have two variants, which the loader
 * takes in its place on such a kernel:
 *
 * - NAME_classic is on the classic tracepoint, through perf, where preemption is off. It is exact,
 *   but costs more, and needs tracefs.
 * - NAME_guarded is on the raw tracepoint, and turns preemption off itself. It cannot run beside
 *   itself, but can still be skipped, since the preemption then comes at its end.
 *   bpf/core/skips.h counts that.
 *
 * The scheduler's tracepoints run with interrupts off, and need neither.
 */
#pragma once

#include "bpf/core/maps.h"

/* Only a program's own function can call these, since the loader cannot rewrite the others. */
static void (*const bpf_preempt_disable)(void) = (void *)KFUNC_PREEMPT_DISABLE;
static void (*const bpf_preempt_enable)(void) = (void *)KFUNC_PREEMPT_ENABLE;
static void *(*const bpf_rdonly_cast)(const void *, __u32 type_id) = (void *)KFUNC_RDONLY_CAST;
static struct task_struct *(*const bpf_task_from_pid)(int) = (void *)KFUNC_TASK_FROM_PID;
static void (*const bpf_task_release)(struct task_struct *) = (void *)KFUNC_TASK_RELEASE;

/* What a classic program returns. With 0 it would hide the event from other users of perf. */
#define KEEP_EVENT 1

/* Defines an optional program and its guarded variant. `body` is an inline function of the
 * arguments. */
#define RAW_PROGRAM(name, tracepoint, body)                                                        \
	SEC("?tp_btf/" tracepoint)                                                                 \
	int name(__u64 *arguments)                                                                 \
	{                                                                                          \
		return body(arguments);                                                            \
	}                                                                                          \
	SEC("?tp_btf/" tracepoint)                                                                 \
	int name##_guarded(__u64 *arguments)                                                       \
	{                                                                                          \
		bpf_preempt_disable();                                                             \
		body(arguments);                                                                   \
		bpf_preempt_enable();                                                              \
		return 0;                                                                          \
	}
