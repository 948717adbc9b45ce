/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The other end of a socket. */
#pragma once

#include "bpf/groups/paths.h"

#define IPV4_BYTES 4
#define IPV6_BYTES 16
#define MAPPED_IPV4 0xffff0000 /* the third word of ::ffff:0:0/96, on a little-endian machine */

/*
 * Linux picks a client's port from 32768 up, and other systems from 49152. It is in network order.
 */
static __always_inline bool is_ephemeral(__u16 port)
{
	return __builtin_bswap16(port) >= 32768;
}

/* NULL for any other file. */
static __always_inline struct sock *sock_of(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);

	return BPF_CORE_READ(file, f_inode, i_sb, s_magic) == SOCKFS_MAGIC
		       ? BPF_CORE_READ(socket, sk)
		       : NULL;
}

static __always_inline struct unix_sock *unix_peer_of(struct sock *sock)
{
	return (struct unix_sock *)BPF_CORE_READ((struct unix_sock *)sock, peer);
}

/* A hash that changes when the socket gets another peer. */
__noinline __u64 peer_identity(__u64 address)
{
	struct sock *sock = (void *)address;
	__u64 hash = mix(0, BPF_CORE_READ(sock, __sk_common.skc_state));

	if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX)
		return mix(hash, (__u64)unix_peer_of(sock));
	hash = mix(hash, BPF_CORE_READ(sock, __sk_common.skc_daddr));
	hash = mix(hash, BPF_CORE_READ(sock, __sk_common.skc_dport));
	return mix(hash, BPF_CORE_READ((struct inet_sock *)sock, inet_sport));
}

/* An IPv4 host is spelled alike on both kinds of socket, and all zeros is anyone. */
static __always_inline void set_host(struct peer *peer, const __u32 words[4], bool is_ipv6)
{
	__u32 *to = (__u32 *)peer->address;

	peer->family = AF_INET;
	if (is_ipv6 && (words[0] || words[1] || words[2] != MAPPED_IPV4)) {
		__builtin_memcpy(to, words, IPV6_BYTES);
		if (words[0] || words[1] || words[2] || words[3]) {
			peer->family = AF_INET6;
			peer->length = IPV6_BYTES;
		}
		return;
	}
	to[0] = is_ipv6 ? words[3] : words[0];
	peer->length = to[0] ? IPV4_BYTES : 0;
}

/* A TCP socket that was accepted keeps the interface of its first packet, for IP_PKTOPTIONS. */
static __always_inline bool keeps_first_interface(struct sock *sock)
{
	struct ipv6_pinfo *ipv6 = BPF_CORE_READ((struct inet_sock *)sock, pinet6);

	if (BPF_CORE_READ((struct inet_sock *)sock, mc_index))
		return true;
	/* With options to receive, any socket keeps that of its latest packet there. */
	return bpf_core_field_exists(ipv6->mcast_oif) && BPF_CORE_READ(ipv6, mcast_oif) &&
	       !BPF_CORE_READ(ipv6, rxopt.all);
}

/* The kernel has no flag for this, so it goes by what each protocol's accept() leaves behind. */
static __always_inline bool was_accepted(struct sock *sock)
{
	__u16 protocol = BPF_CORE_READ(sock, sk_protocol);

	/* A clone of the listener keeps the size of its backlog, but that may be 0. */
	if (BPF_CORE_READ(sock, sk_max_ack_backlog))
		return true;
	/* SCTP numbers no packets, and sets this only in a socket that it makes for accept(). */
	if (protocol == IPPROTO_SCTP && bpf_core_field_exists(((struct inet_sock *)0)->inet_id))
		return BPF_CORE_READ((struct inet_sock *)sock, inet_id.counter);
	if (protocol == IPPROTO_SCTP)
		return BPF_CORE_READ((struct inet_sock___plain_id *)sock, inet_id);
	if (protocol == IPPROTO_MPTCP && bpf_core_field_exists(((struct mptcp_sock *)0)->first))
		sock = BPF_CORE_READ((struct mptcp_sock *)sock, first);
	return BPF_CORE_READ(sock, sk_protocol) == IPPROTO_TCP && keeps_first_interface(sock);
}

static __always_inline bool describe_inet_peer(struct sock *sock, bool is_ipv6, struct peer *peer)
{
	__u16 remote_port = BPF_CORE_READ(sock, __sk_common.skc_dport);
	__u32 words[4] = { 0 };

	if (!is_ipv6)
		words[0] = BPF_CORE_READ(sock, __sk_common.skc_daddr);
	else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr))
		bpf_core_read(words, sizeof(words), &sock->__sk_common.skc_v6_daddr);
	peer->serves = was_accepted(sock) ||
		       BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN ||
		       (!remote_port && BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM);
	peer->port =
		peer->serves ? BPF_CORE_READ((struct inet_sock *)sock, inet_sport) : remote_port;
	set_host(peer, words, is_ipv6);
	return peer->port;
}

/*
 * `name` is a sun_path of `length` bytes. One that starts with a NUL is abstract, and has no end.
 */
static __always_inline void set_unix_name(struct peer *peer, const char *name, __u64 length,
					  bool in_user_memory)
{
	char first = 0;

	peer->family = AF_UNIX;
	barrier_var(length);
	if (!length || length > UNIX_NAME_BYTES + 1)
		return;
	if (in_user_memory)
		bpf_probe_read_user(&first, 1, name);
	else
		bpf_probe_read_kernel(&first, 1, name);
	if (first && in_user_memory)
		length = bpf_probe_read_user_str(peer->address, length + 1, name) - 1;
	else if (first)
		length = bpf_probe_read_kernel_str(peer->address, length + 1, name) - 1;
	else if (in_user_memory)
		bpf_probe_read_user(peer->address, length, name);
	else
		bpf_probe_read_kernel(peer->address, length, name);
	peer->length = length <= UNIX_NAME_BYTES ? length : 0;
}

/* An accepted socket shares its listener's name, and most clients have none. */
static __always_inline bool describe_unix_peer(struct sock *sock, struct peer *peer)
{
	struct unix_address *own = BPF_CORE_READ((struct unix_sock *)sock, addr);
	struct unix_sock *other = unix_peer_of(sock);
	struct unix_address *theirs = BPF_CORE_READ(other, addr);

	peer->serves = own && (!theirs || BPF_CORE_READ(own, refcnt.refs.counter) > 1);

	struct unix_address *named = peer->serves ? own : theirs;

	set_unix_name(peer, (char *)named + bpf_core_field_offset(named->name) + sizeof(__u16),
		      named ? BPF_CORE_READ(named, len) - sizeof(__u16) : 0, false);
	return own || other;
}

/* This and the next fill a peer that is all zeros, and return whether there is one. */
__noinline int describe_peer(__u64 address, struct peer *peer)
{
	struct sock *sock = (void *)address;
	__u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);

	if (!peer || BPF_CORE_READ(sock, sk_type) == SOCK_RAW)
		return false;
	if (family == AF_UNIX)
		return describe_unix_peer(sock, peer);
	return (family == AF_INET || family == AF_INET6) &&
	       describe_inet_peer(sock, family == AF_INET6, peer);
}

/* From an address that the program gave. */
static __always_inline bool describe_address(__u64 address, __u32 size, struct peer *peer)
{
	struct {
		__u16 family, port;
		__u32 words[5]; /* an IPv6 address follows a flow label */
	} given = { 0 };

	if (!peer || size < sizeof(__u16) ||
	    bpf_probe_read_user(&given.family, sizeof(__u16), (void *)address))
		return false;
	if (given.family == AF_UNIX) {
		set_unix_name(peer, (char *)address + sizeof(__u16), size - sizeof(__u16), true);
		return peer->length;
	}
	if (given.family == AF_INET6 &&
	    !bpf_probe_read_user(&given, sizeof(given), (void *)address))
		set_host(peer, given.words + 1, true);
	else if (given.family == AF_INET && !bpf_probe_read_user(&given, 8, (void *)address))
		set_host(peer, given.words, false);
	peer->port = peer->family ? given.port : 0;
	return peer->family;
}

/* Such a socket ignores the address of a send. */
static __always_inline bool is_connected_stream(struct sock *sock)
{
	return BPF_CORE_READ(sock, sk_type) == SOCK_STREAM &&
	       BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_ESTABLISHED;
}

/* For a call that names its peer: connect(), which has it before the socket does, or a send. */
__noinline int describe_named_peer(__u64 socket, __u64 address, __u32 size, struct peer *peer)
{
	struct sock *sock = (void *)socket;
	bool is_stream = BPF_CORE_READ(sock, sk_type) == SOCK_STREAM;

	if (!peer || !describe_address(address, size, peer))
		return false;
	if (is_stream || peer->family == AF_UNIX)
		return true;

	/* A server of datagrams answers each client at another port, and they share a row. */
	__u16 own_port = BPF_CORE_READ((struct inet_sock *)sock, inet_sport);

	if (own_port && !is_ephemeral(own_port) && is_ephemeral(peer->port)) {
		peer->serves = true;
		peer->port = own_port;
	}
	return true;
}
