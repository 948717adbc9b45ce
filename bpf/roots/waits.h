/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A sample of the graph of who waits for whom. Instants lie evenly in time, and every wait that
 * covers one is sent when it ends, with its waker. So for each instant, user space knows what every
 * thread was doing, and who would end each sleep.
 *
 * When that takes too many events, every other instant is dropped. User space does the same when it
 * holds too many.
 */
#pragma once

#include "bpf/core/sleeps.h"
#include "bpf/groups/paths.h"
#include "bpf/roots/shared.h"

/* What an event is paid for with, as powers of two in ns, and how far ahead a CPU may be. */
#define PLAIN_PRICE 17
#define FRAMES_PRICE 19
#define MOST_DEBT_NS 100000000

#define LEAST_NS_BETWEEN_RAISES 20000000
#define MOST_PROGRAM_BYTES (1ULL << 30)

struct roots_control roots_control;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} root_events SEC(".maps");

struct root_scratch {
	struct root_event event;
	struct root_file file;
};

/* One is for the iterator. The others share one, since they run with interrupts off. */
MAP(root_scratch, PERCPU_ARRAY, __u32, struct root_scratch, 2, 0);

static __always_inline bool covers_instant(__u64 from_ns, __u64 to_ns)
{
	__u32 shift = roots_control.shift;

	return shift && (from_ns ^ to_ns) >> shift && from_ns < to_ns;
}

/* A burst, as when a whole pool wakes, must not thin the instants out by more than a step. */
static __always_inline void pay_for_event(struct cpu_state *cpu, __u64 now, bool has_frames)
{
	__u32 shift = roots_control.shift;
	__u64 since_ns = now - roots_control.raised_ns;

	pay(&cpu->roots.paid_ns, now, has_frames ? FRAMES_PRICE : PLAIN_PRICE);
	if (cpu->roots.paid_ns < now + MOST_DEBT_NS)
		return;
	cpu->roots.paid_ns = now + MOST_DEBT_NS / 2;
	if ((__s64)since_ns < LEAST_NS_BETWEEN_RAISES || !(since_ns >> shift) ||
	    shift >= MOST_INSTANT_SHIFT)
		return;
	roots_control.raised_ns = now;
	roots_control.shift = shift + 1;
}

/* This and the next are global, so that they are verified once. */
__noinline int send_root_event(struct root_event *event)
{
	struct cpu_state *cpu = only_value(&cpus);

	if (!event || !cpu)
		return 0;

	__u64 frames = event->sleep.depth + event->sleep.waker_depth;
	__u64 size = frames ? __builtin_offsetof(struct root_event, sleep.frames) +
				      frames * sizeof(__u64)
			    : __builtin_offsetof(struct root_event, sleep);

	pay_for_event(cpu, event->to_ns, frames);
	barrier_var(size);
	if (size <= sizeof(*event) &&
	    !bpf_ringbuf_output(&root_events, event, size, BPF_RB_NO_WAKEUP))
		return 0;
	if (!roots_control.lost_to_ns || event->from_ns < roots_control.lost_from_ns)
		roots_control.lost_from_ns = event->from_ns;
	roots_control.lost_to_ns = event->to_ns;
	return 0;
}

/* Returns its id. */
__noinline __u64 send_root_file(__u64 address, struct root_file *named)
{
	struct inode *inode = BPF_CORE_READ((struct file *)address, f_inode);

	if (!named || !inode)
		return 0;
	named->kind = ROOT_FILE;
	named->id = mix((__u64)inode, BPF_CORE_READ(inode, i_generation)) | 1;
	named->inode = BPF_CORE_READ(inode, i_ino);
	named->name.label.length = named->name.label.cut = named->name.label.inode = 0;
	named->name.label.text[0] = '\0';
	describe_file(address, &named->name);

	__u64 size = __builtin_offsetof(struct root_file, name.label.text) +
		     named->name.label.length + 1;

	barrier_var(size);
	if (size <= sizeof(*named))
		bpf_ringbuf_output(&root_events, named, size, BPF_RB_NO_WAKEUP);
	return named->id;
}

static __always_inline struct root_scratch *begin_root_event(struct task_struct *task, __u32 kind,
							     __u64 from_ns, __u64 to_ns,
							     __u32 in_iterator)
{
	struct root_scratch *scratch = bpf_map_lookup_elem(&root_scratch, &in_iterator);

	if (!scratch)
		return NULL;

	struct root_event *event = &scratch->event;

	__builtin_memset(event, 0, __builtin_offsetof(struct root_event, sleep));
	event->sleep.depth = event->sleep.waker_depth = 0;
	event->kind = kind;
	event->thread = task->pid;
	event->from_ns = from_ns;
	event->to_ns = to_ns;
	event->call = pending_call(task);
	bpf_core_read(event->comm, sizeof(event->comm), &task->comm);
	return scratch;
}

/* An interrupt has a stack of its own, unless it came from user code. */
static __always_inline bool runs_call(void *context, struct task_struct *task)
{
	return came_by_call(task) && address_of(context) < address_of(saved_regs(task)) &&
	       address_of(context) >= (__u64)BPF_CORE_READ(task, stack);
}

/* Frames tell why a sleep may be a stall, and whether a target that is running is its waker. */
static __always_inline bool roots_need_frames(void *context, const struct cpu_state *cpu,
					      struct task_struct *task, const struct thread *thread,
					      __u64 now)
{
	if (likely(!covers_instant(thread->off_since_ns, now)))
		return false;
	return thread->call.wait_flags &
		       (STACK_UNINTERRUPTIBLE | STACK_AFTER_REFUSAL | STACK_AFTER_TCP_TIMER) ||
	       !(traits_of(pending_call(task)) & TRAIT_IDLES) ||
	       (cpu->traced && !runs_call(context, bpf_get_current_task_btf()));
}

/* A futex in the program's own data can have a name. Go's threads make the call from its code. */
static __always_inline void describe_futex(struct task_struct *task, struct root_scratch *scratch)
{
	struct root_event *event = &scratch->event;
	struct pt_regs *regs = saved_regs(task);
	__u64 offset = call_argument(regs, event->call, 0) - task->mm->start_code;

	event->is_parked =
		(__u32)call_argument(regs, event->call, 1) == (FUTEX_WAIT | FUTEX_PRIVATE) &&
		!(__u32)call_argument(regs, event->call, 2) &&
		PT_REGS_IP(regs) >= task->mm->start_code && PT_REGS_IP(regs) < task->mm->end_code;
	if (!(event->flags & STACK_FUTEX_LOCK) || offset >= MOST_PROGRAM_BYTES)
		return;

	__u64 program = (__u64)BPF_CORE_READ(task, mm, exe_file);
	int class = class_at(program);

	/* The loader will look its path up, which on other file systems can hang. */
	if (class != CLASS_DISK && class != CLASS_TMPFS)
		return;
	event->lock_offset = offset;
	event->file = send_root_file(program, &scratch->file);
}

static __always_inline void roots_sleep_ended(struct cpu_state *cpu, struct task_struct *task,
					      const struct thread *thread,
					      const struct sleep_event *sleep, bool seen)
{
	struct root_scratch *scratch =
		unlikely(covers_instant(thread->off_since_ns, thread->runnable_ns))
			? begin_root_event(task, ROOT_SLEEP, thread->off_since_ns,
					   thread->runnable_ns, false)
			: NULL;

	if (!scratch)
		return;

	struct root_event *event = &scratch->event;
	struct task_struct *waker = bpf_get_current_task_btf();

	event->flags = thread->call.wait_flags;
	if (seen && cpu->traced && cpu->task == address_of(waker)) {
		event->waker = waker->pid;
		event->waker_call = pending_call(waker);
		event->waker_born_ns = waker->start_time;
		bpf_core_read(event->waker_comm, sizeof(event->waker_comm), &waker->comm);
	}
	if (sleep)
		bpf_probe_read_kernel(&event->sleep, sizeof(event->sleep), sleep);

	__u16 known = traits_of(event->call);

	if (seen && known & TRAIT_FUTEX)
		describe_futex(task, scratch);
	else if (seen && sleep && known & TRAIT_DESCRIPTOR && !(known >> TRAIT_NAME_SHIFT & 3) &&
		 (event->flags & STACK_UNINTERRUPTIBLE || !(known & TRAIT_IDLES)))
		event->file = send_root_file(
			(__u64)file_at(task, call_argument(saved_regs(task), event->call, 0)),
			&scratch->file);
	send_root_event(event);
}

static __noinline void send_queuing(struct task_struct *task, const struct thread *thread,
				    __u64 unthrottled_ns, __u64 now, __u32 in_iterator)
{
	__u64 from_ns = thread->runnable_ns;
	struct root_scratch *scratch = begin_root_event(
		task, 2 * unthrottled_ns < now - from_ns ? ROOT_THROTTLE : ROOT_QUEUE, from_ns, now,
		in_iterator);

	if (!scratch)
		return;
	scratch->event.flags = from_ns == thread->call.left_cpu_ns ? 0 : thread->call.wait_flags;
	send_root_event(&scratch->event);
}

static __always_inline void roots_thread_queued(struct task_struct *task,
						const struct thread *thread, __u64 ns, __u64 now)
{
	if (thread && thread->runnable_ns && unlikely(covers_instant(thread->runnable_ns, now)))
		send_queuing(task, thread, ns, now, now == control.end_ns);
}

/* It tells which call a thread that was on a CPU at that instant was probably in. */
static __always_inline void roots_sample_sent(struct task_struct *task,
					      const struct sample_event *sample)
{
	__u64 now = roots_control.shift ? bpf_ktime_get_ns() : 0;
	__u64 margin_ns = (1ULL << roots_control.shift) / 8;
	struct root_scratch *scratch =
		covers_instant(now - margin_ns, now + margin_ns)
			? begin_root_event(task, ROOT_RUN, now - margin_ns, now + margin_ns, false)
			: NULL;

	if (!scratch)
		return;
	if (!(sample->flags & STACK_IN_CALL))
		scratch->event.call = 0;
	send_root_event(&scratch->event);
}
