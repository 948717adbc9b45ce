/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Samples of sleeps, from which user space tells why a row slept and who woke it. A sleep of at
 * least the period is always sent. A shorter one is sent with a chance in proportion to its length.
 *
 * The period follows a budget. Each sample is paid for with some time, and the further that runs
 * ahead of the clock, the longer the period. So rare sleeps are all sent, and frequent ones at a
 * steady rate.
 */
#pragma once

#include "bpf/core/futexes.h"
#include "bpf/core/members.h"

/* The prices of a sample, as powers of two in ns: in its own budget, and in that of its CPU. */
#define OWN_PRICE 23
#define CPU_PRICE 20
#define FREE_SAMPLES 64 /* of a budget that has rested */
#define SAMPLES_PER_DOUBLING_LOG 3
#define LEAST_PERIOD_LOG 8
#define MOST_PERIOD_LOG 44

#define REFUSAL_LINGERS_NS 2000000

const volatile __u64 restart_call; /* restart_syscall() */

/* A sleep with TASK_NOLOAD is uninterruptible only in name: the thread has nothing to do. */
static __always_inline bool is_uninterruptible(struct task_struct *task)
{
	return (task->__state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

/* What the stack of a thread that is in no call will not show. */
static __always_inline __u32 outside_flags(struct task_struct *task)
{
	if (!task->__state)
		return 0;
	if (is_uninterruptible(task))
		return STACK_UNINTERRUPTIBLE;
	return task->__state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN) ||
			       task->jobctl & JOBCTL_TRAP_FREEZE
		       ? STACK_STOPPED
		       : 0;
}

/* Returns `flag` if a count has changed since it was last noted, unless that was never. */
static __always_inline __u32 flag_change(__u32 *mark, __u64 bytes, __u32 flag)
{
	__u32 before = *mark;

	*mark = bytes >> 8 | 1;
	return before && before != *mark ? flag : 0;
}

/* The kernel counts what a task asks of storage when it asks. */
static __always_inline __u32 storage_flags(struct task_struct *task, struct call *call)
{
	if (!bpf_core_field_exists(task->ioac.read_bytes))
		return STACK_BEGAN_WRITE;
	return flag_change(&call->storage_marks[0], task->ioac.read_bytes, STACK_BEGAN_READ) |
	       flag_change(&call->storage_marks[1], task->ioac.write_bytes, STACK_BEGAN_WRITE);
}

static __always_inline __u32 refusal_flags(struct task_struct *task, struct call *call, __u64 id)
{
	__u64 since_ns = bpf_ktime_get_ns() - call->refused_ns;

	call->refused_ns = 0;
	if (since_ns > REFUSAL_LINGERS_NS)
		return 0;
	return STACK_AFTER_REFUSAL |
	       (call_argument(saved_regs(task), id, 0) ? 0 : STACK_NO_DESCRIPTORS);
}

/* Likewise for one that is in the call `id`. `user` is an enum scratch_user. */
static __always_inline __u32 sleep_flags(struct task_struct *task, struct call *call, __u64 id,
					 __u32 user)
{
	if (!task->__state)
		return 0;

	__u32 flags = storage_flags(task, call);

	if (is_uninterruptible(task))
		return STACK_UNINTERRUPTIBLE;
	if (unlikely(call->refused_ns))
		flags |= refusal_flags(task, call, id);
	return traits_of(id) & TRAIT_FUTEX ? futex_flags(task, id, user == SCRATCH_SWITCH) : flags;
}

/* A row's likely stalls have a budget apart, so that its idle threads cannot crowd them out. */
static __always_inline __u64 *own_budget(struct cpu_state *cpu, const struct call *call)
{
	__u64 index = 2 * call->wait_row_id + ((call->wait_flags & STACK_STALLS) != 0);

	barrier_var(index);
	return &cpu->sleeps_paid_ns[index % SLEEP_BUDGETS];
}

/* Only payments grow. A debt keeps its meaning, since each interval begins at the first price. */
static __always_inline int present_price(int first_price)
{
	return first_price + (int)control.rate_halvings;
}

static __always_inline __s64 doublings(__u64 paid_ns, __u64 now, int price)
{
	return (__s64)(paid_ns - now - ((__u64)FREE_SAMPLES << price)) >>
	       (price + SAMPLES_PER_DOUBLING_LOG);
}

static __always_inline void pay(__u64 *paid_ns, __u64 now, int price)
{
	*paid_ns = (*paid_ns > now ? *paid_ns : now) + (1 << price);
}

/* Returns the period at which a wait of `ns` is drawn, or 0 if it is not. */
static __always_inline __u64 draw_wait(__u64 ns, __u64 now, __s64 doubled)
{
	__s64 log = LEAST_PERIOD_LOG + doubled;

	if (log < LEAST_PERIOD_LOG)
		log = LEAST_PERIOD_LOG;
	if (log > MOST_PERIOD_LOG)
		log = MOST_PERIOD_LOG;
	/* A hash of the time serves as a random number, and needs no helper call. */
	return likely(ns <= mix(0, now) >> (64 - log)) ? 0 : 1ULL << log;
}

/* Likewise for a sleep, which it pays for. */
static __always_inline __u64 draw_sleep(struct cpu_state *cpu, const struct call *call, __u64 ns,
					__u64 now)
{
	__u64 *paid_ns = own_budget(cpu, call);
	__s64 own = doublings(*paid_ns, now, OWN_PRICE);
	__s64 all = doublings(cpu->all_sleeps_paid_ns, now, CPU_PRICE);
	__u64 period_ns = draw_wait(ns, now, own > all ? own : all);

	if (!period_ns || !control.sends_sleeps)
		return 0;
	pay(paid_ns, now, present_price(OWN_PRICE));
	pay(&cpu->all_sleeps_paid_ns, now, present_price(CPU_PRICE));
	return period_ns;
}

/* One is for the iterator. The scheduler's tracepoints share the other, with interrupts off. */
MAP(sleep_scratch, PERCPU_ARRAY, __u32, struct sleep_event, 2, 0);

/*
 * Returns NULL for a task that has not quite left its CPU, since it cannot be unwound. The unwinder
 * leaves out the scheduler's own functions, and mutex_lock() and io_schedule() are among those. The
 * call instruction in the innermost frame still names the outermost of them. A call that was
 * restarted reaches that through a pointer.
 */
static __always_inline struct sleep_event *
describe_sleep(struct task_struct *task, const struct call *call, __u64 ns, __u32 in_iterator)
{
	struct sleep_event *event = bpf_map_lookup_elem(&sleep_scratch, &in_iterator);

	if (!event)
		return NULL;

	long size = bpf_get_task_stack(task, event->frames, SLEEPER_FRAMES * sizeof(__u64), 0);

	if (size <= 0)
		return NULL;
	event->ns = ns;
	event->period_ns = 0;
	event->callee = pending_call(task) == restart_call
				? (__u64)BPF_CORE_READ(task, restart_block.fn)
				: called_before(event->frames[0]);
	event->row_id = call->wait_row_id;
	event->flags = call->wait_flags;
	event->depth = size / sizeof(__u64);
	event->waker_depth = 0;
	hook_sleep_described(task, event, in_iterator ? SCRATCH_ITERATOR : SCRATCH_SWITCH);
	return event;
}

/* The running task's frames tell user space whether an interrupt or a timer is the real waker. */
static __always_inline void describe_waker(void *context, const struct cpu_state *cpu,
					   struct sleep_event *event)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 first = event->depth;

	barrier_var(first);
	if (first > SLEEPER_FRAMES)
		return;

	long size = bpf_get_stack(context, event->frames + first, WAKER_FRAMES * sizeof(__u64), 0);

	event->waker_depth = size > 0 ? size / sizeof(__u64) : 0;
	event->waker_call = pending_call(task);
	bpf_core_read_str(event->waker_comm, sizeof(event->waker_comm), &task->comm);
	event->waker_pid = visible_id(BPF_CORE_READ(task, group_leader, thread_pid));
	event->waker_tid = visible_id(BPF_CORE_READ(task, thread_pid));
	event->waker_is_idle = !task->pid;
	event->waker_is_target = cpu->traced && cpu->task == address_of(task);
}

static __always_inline void send_sleep(struct sleep_event *event, __u64 period_ns)
{
	__u64 size = __builtin_offsetof(struct sleep_event, frames) +
		     (event->depth + event->waker_depth) * sizeof(__u64);

	event->period_ns = period_ns;
	barrier_var(size);
	if (size > sizeof(*event) || bpf_ringbuf_output(&sleeps, event, size, BPF_RB_NO_WAKEUP))
		atomic_add(status.lost, 1);
}
