/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Sleeps that one of TCP's timers prolonged. There are two signs, and each needs the sleep to have
 * lasted about as long as that timer takes.
 *
 * A call that blocks on its socket shows the socket's state. Any other shows nothing, but where
 * both ends are on this machine, the timer's packet goes round and wakes it within microseconds.
 */
#pragma once

#include "bpf/core/files.h"
#include "bpf/network/shared.h"

#define MILLISECOND 1000000ULL
#define LEAST_DELAYED_ACK_NS (30 * MILLISECOND)
#define MOST_DELAYED_ACK_NS (250 * MILLISECOND)
#define LEAST_RETRANSMISSION_NS (180 * MILLISECOND)
#define LEAST_SYN_NS (900 * MILLISECOND) /* on one machine, data is sent again much sooner */
#define FIRST_RETRANSMISSION_NS (1200 * MILLISECOND) /* at most, as of a SYN; then it doubles */
#define ROUND_TRIP_NS 150000			     /* on loopback, with cold caches */

/* Looking at the socket takes time, so a thread whose sleeps are all brief is spared that. */
#define MOST_BRIEF_SLEEPS 16

struct tcp_timers tcp_timers;

/* For the running task. It is global, so that it is verified once. */
__noinline int look_at_socket(struct network_thread *state)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 id = pending_call(task);

	if (!(traits_of(id) & TRAIT_DESCRIPTOR))
		return 0;

	struct file *file = file_at(task, call_argument(saved_regs(task), id, 0));

	if (!state || BPF_CORE_READ(file, f_inode, i_sb, s_magic) != SOCKFS_MAGIC)
		return 0;

	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	struct tcp_sock *tcp = (void *)sock;

	if (socket_class(file) != CLASS_TCP || BPF_CORE_READ(sock, sk_protocol) != IPPROTO_TCP ||
	    !BPF_CORE_READ(tcp, packets_out))
		return 0;

	__u32 unsent = BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_nxt);

	state->socket = (__u64)tcp;
	state->retransmitted = BPF_CORE_READ(tcp, total_retrans);
	state->is_connecting = BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_SYN_SENT;
	state->is_holding = unsent && unsent < BPF_CORE_READ(tcp, mss_cache);
	return 0;
}

static __always_inline void network_thread_stored(struct task_struct *task, struct thread *thread)
{
	thread->network.socket = 0;
	if (unlikely(thread->network.brief_sleeps < MOST_BRIEF_SLEEPS) && task->__state)
		look_at_socket(&thread->network);
}

static __always_inline __u32 socket_flags(const struct network_thread *state, __u64 ns)
{
	struct tcp_sock *tcp = (void *)state->socket;
	__u32 times = BPF_CORE_READ(tcp, total_retrans) - state->retransmitted;

	if (!times)
		return state->is_holding && ns <= MOST_DELAYED_ACK_NS
			       ? STACK_HELD_BY_TCP | STACK_TCP_NAGLE
			       : 0;
	if (ns < LEAST_RETRANSMISSION_NS || ns >> (times < 8 ? times : 8) > FIRST_RETRANSMISSION_NS)
		return 0;
	return STACK_HELD_BY_TCP | (state->is_connecting ? STACK_TCP_SYN : 0);
}

static __always_inline __u32 network_sleep_ending(const struct cpu_state *cpu,
						  struct thread *thread, __u64 ns, __u64 now)
{
	struct network_thread *state = &thread->network;

	if (likely(ns < LEAST_DELAYED_ACK_NS)) {
		state->brief_sleeps += state->brief_sleeps < MOST_BRIEF_SLEEPS;
		return 0;
	}
	state->brief_sleeps = 0;

	__u32 flags = state->socket ? socket_flags(state, ns) : 0;

	if (flags || now - cpu->network.expired_ns > ROUND_TRIP_NS)
		return flags;
	if (!cpu->network.is_retransmission)
		return ns <= MOST_DELAYED_ACK_NS ? STACK_AFTER_TCP_TIMER | STACK_TCP_NAGLE : 0;
	if (ns < LEAST_RETRANSMISSION_NS || ns > FIRST_RETRANSMISSION_NS)
		return 0;
	return STACK_AFTER_TCP_TIMER | (ns >= LEAST_SYN_NS ? STACK_TCP_SYN : 0);
}

SEC("?tp_btf/timer_expire_entry")
int BPF_PROG(on_tcp_timer, struct timer_list *timer)
{
	__u64 function = (__u64)BPF_CORE_READ(timer, function);
	bool is_retransmission = function == tcp_timers.retransmission;
	struct cpu_state *cpu =
		is_retransmission || function == tcp_timers.delayed_ack ? only_value(&cpus) : NULL;

	if (cpu)
		cpu->network = (struct network_cpu){ bpf_ktime_get_ns(), is_retransmission };
	return 0;
}
