/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Examples of calls, from which advice learns the names that it gives: of a file, and of the
 * program. They are drawn from the timed calls, as sleeps are drawn, but by their number and not by
 * their length.
 */
#pragma once

#include "bpf/core/patterns.h"
#include "bpf/core/sleeps.h"
#include "bpf/examples/shared.h"
#include "bpf/groups/subjects.h"

#define EXAMPLE_PRICE 24
#define SLOW_EXAMPLE_NS 100000

const volatile bool sends_examples;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} example_events SEC(".maps");

MAP(example_scratch, PERCPU_ARRAY, __u32, struct example, 1, 0);

static __always_inline void examples_pattern_found(struct call *call, enum pattern pattern,
						   __s64 cpu_ns)
{
	if (sends_examples)
		call->examples =
			(struct examples_call){ true, pattern,
						cpu_ns + (__s64)call->wait_ns >= SLOW_EXAMPLE_NS };
}

static __always_inline enum call_use use_of(__u64 id)
{
	__u64 nr = id & ~CALL_VALID;

	barrier_var(nr);
	return nr < TRAIT_CALLS ? call_uses[nr] : USE_NONE;
}

static __always_inline enum example_kind example_kind_of(struct examples_call ended, __u64 id)
{
	__u32 named = 1 << PATTERN_REOPENED | 1 << PATTERN_BULK_READ | 1 << PATTERN_LOGGED |
		      1 << PATTERN_SYNCED | 1 << PATTERN_RESTATTED | 1 << PATTERN_FILE_REMAPPED |
		      1 << PATTERN_SCANNED;
	__u16 known = traits_of(id);

	/* After execve() the name is gone, with the rest of the memory. */
	if (known & (TRAIT_HIDDEN | TRAIT_EXEC))
		return EXAMPLE_PLAIN;
	if (ended.is_slow && known >> TRAIT_NAME_SHIFT & 3)
		return EXAMPLE_SLOW;
	if (named >> ended.pattern & 1)
		return EXAMPLE_PATTERN;
	return use_of(id) == USE_ACCEPT ? EXAMPLE_LISTENER : EXAMPLE_PLAIN;
}

static __always_inline void read_given_name(struct pt_regs *regs, struct example *example)
{
	struct label *label = &example->file.label;
	long size = bpf_probe_read_user_str(label->text, sizeof(label->text),
					    (void *)name_argument(regs, example->call));

	if (size > 1 && size < sizeof(label->text)) {
		label->form = FORM_NAME;
		label->length = size;
	}
}

static __always_inline void describe_listener(struct file *file, struct listener *listener)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);

	if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) == SOCKFS_MAGIC &&
	    BPF_CORE_READ(sock, sk_protocol) == IPPROTO_TCP)
		*listener = (struct listener){ BPF_CORE_READ(file, f_inode, i_ino),
					       BPF_CORE_READ(sock, sk_drops.counter),
					       BPF_CORE_READ(sock, sk_ack_backlog),
					       BPF_CORE_READ(sock, sk_max_ack_backlog) };
}

static __always_inline void describe_example(struct task_struct *task, struct example *example,
					     long result)
{
	struct pt_regs *regs = saved_regs(task);
	__u64 id = example->call, fd = call_argument(regs, id, 0);

	if (example->kind == EXAMPLE_LISTENER) {
		describe_listener(file_at(task, fd), &example->listener);
	} else if (example->kind == EXAMPLE_SLOW || example->pattern == PATTERN_RESTATTED) {
		read_given_name(regs, example);
	} else if (example->pattern == PATTERN_SCANNED) {
		example->descriptors = use_of(id) == USE_POLL ? call_argument(regs, id, 1) : fd;
	} else {
		if (example->pattern == PATTERN_FILE_REMAPPED)
			fd = call_argument(regs, id, 4);
		describe_file(
			(__u64)file_at(task, example->pattern == PATTERN_REOPENED ? result : fd),
			&example->file);
	}
}

/* It is global, so that it is verified once. */
__noinline int draw_example(long result)
{
	struct cpu_state *cpu = only_value(&cpus);
	struct record *record = cpu ? record_at(cpu->call.record) : NULL;

	if (!record || !control.scope)
		return 0;

	__u64 kind = example_kind_of(cpu->call.examples, record->key.call);

	barrier_var(kind);
	if (kind >= EXAMPLE_KINDS)
		return 0;

	__u64 *paid_ns = &cpu->examples.paid_ns[kind];
	__u64 now = bpf_ktime_get_ns(), weight = cpu->call.weight * EXAMPLE_UNIT;
	__u64 period = draw_wait(weight, now, doublings(*paid_ns, now, EXAMPLE_PRICE));
	struct example *example = period ? only_value(&example_scratch) : NULL;

	if (!example)
		return 0;
	pay(paid_ns, now, EXAMPLE_PRICE);

	struct task_struct *task = bpf_get_current_task_btf();
	struct label *label = &example->file.label;

	example->call = record->key.call;
	example->weight = weight > period ? weight : period;
	example->pid = visible_id(BPF_CORE_READ(task, group_leader, thread_pid));
	example->kind = kind;
	example->pattern = cpu->call.examples.pattern;
	example->listener.id = example->descriptors = 0;
	label->form = FORM_NONE;
	label->length = label->cut = label->inode = label->text[0] = 0;
	if (example->kind != EXAMPLE_PLAIN)
		describe_example(task, example, result);

	__u64 size = __builtin_offsetof(struct example, file.label.text) + label->length + 1;

	barrier_var(size);
	/* No figure depends on these, so one that finds the ring full is not lost. */
	if (size <= sizeof(*example))
		bpf_ringbuf_output(&example_events, example, size, BPF_RB_NO_WAKEUP);
	return 0;
}

static __always_inline void examples_call_ended(struct call *call, long result)
{
	if (likely(!call->examples.is_due) || !sends_examples)
		return;
	draw_example(result);
	call->examples.is_due = false;
}
