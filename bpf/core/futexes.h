/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Whether a futex is a lock. The kernel does not know, but each library's locks wait in a way of
 * their own. What could also be a condition variable or a semaphore is not taken for a lock.
 *
 * With FUTEX_WAIT, glibc's mutex waits for 2, but so does musl's condition variable. musl's locks
 * wait for a value with bit 31 set. With FUTEX_WAIT_BITSET, glibc's rwlock waits for 2 or 3 and
 * Rust's mutex for 2, but the condition variables of both wait for a count, which passes those.
 */
#pragma once

#include "bpf/core/maps.h"

/* From the stable ABI in <linux/futex.h>. */
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_LOCK_PI2 13
#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_PRIVATE 0x80
#define FUTEX_CLOCK_REALTIME 0x100

#define LOCKED_WITH_WAITERS 2
#define MUSL_WAITERS 0x80000000 /* alone, or with every other bit, it may be a semaphore's */
#define RUST_READERS_WAITING 0x40000000
#define ALL_BITS 0xffffffff

/* The start of glibc's pthread_rwlock_t. */
struct glibc_rwlock {
	__u32 readers;
	__u32 writers;
	__u32 futexes[2];
	__u32 zeros[2];
};

#define RWLOCK_WRITER 2 /* in `readers`: one holds it, or waits for it */

/* Where a rwlock has `writers`, a condition variable that has a waiter holds this or more. */
#define CONDITION_WAITER 8

/* It reads the running task's memory, and is global so that it is verified once. */
__noinline int is_glibc_rwlock(__u64 address)
{
	struct glibc_rwlock lock;

	return !bpf_probe_read_user(&lock, sizeof(lock), (void *)(address & ~7ULL) - 8) &&
	       lock.readers & RWLOCK_WRITER && lock.writers < CONDITION_WAITER &&
	       (lock.futexes[0] | lock.futexes[1]) <= 3 && !(lock.zeros[0] | lock.zeros[1]);
}

/* Only glibc gives every thread a list of robust futexes. A 32-bit program's is kept elsewhere. */
static __always_inline bool runs_glibc(struct task_struct *task, __u64 call)
{
	if (call & CALL_COMPAT)
		return true;
	if (bpf_core_field_exists(task->robust_list))
		return task->robust_list;
	return !bpf_core_field_exists(task->futex.robust_list) || task->futex.robust_list;
}

/* Returns STACK_FUTEX_LOCK, STACK_MAYBE_LOCK or 0. */
static __always_inline __u32 futex_flags(struct task_struct *task, __u64 call, bool is_running)
{
	struct pt_regs *regs = saved_regs(task);
	__u32 operation = call_argument(regs, call, 1), value = call_argument(regs, call, 2);
	__u32 command = operation & FUTEX_COMMAND_MASK;
	bool is_lock = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;

	if (command == FUTEX_WAIT)
		is_lock = runs_glibc(task, call) ? value == LOCKED_WITH_WAITERS
						 : value > MUSL_WAITERS && value != ALL_BITS;
	if (command != FUTEX_WAIT_BITSET)
		return is_lock ? STACK_FUTEX_LOCK : 0;
	/* Without a time limit, glibc names the real-time clock, and Rust does not. */
	if (operation == (FUTEX_WAIT_BITSET | FUTEX_PRIVATE) && !call_argument(regs, call, 3))
		return value == LOCKED_WITH_WAITERS			   ? STACK_MAYBE_LOCK
		       : value & RUST_READERS_WAITING && value != ALL_BITS ? STACK_FUTEX_LOCK
									   : 0;
	return is_running && (value | 1) == 3 && is_glibc_rwlock(call_argument(regs, call, 0))
		       ? STACK_FUTEX_LOCK
		       : 0;
}

/* The running task wakes one that waited for 2. A count has grown since, and a lock has not. */
static __always_inline __u32 woken_futex_flags(struct task_struct *task)
{
	void *address = (void *)call_argument(saved_regs(task), saved_call(task), 0);
	__u32 value = 0;

	return task->mm == bpf_get_current_task_btf()->mm &&
			       !bpf_probe_read_user(&value, sizeof(value), address) &&
			       value <= LOCKED_WITH_WAITERS
		       ? STACK_FUTEX_LOCK
		       : 0;
}
