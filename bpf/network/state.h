/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The members that waits on TCP's timers have in bpf/state.h. */
#pragma once

#include "bpf/core/shared/rows.h"

struct network_thread {
	__u64 socket;	     /* the tcp_sock that it sleeps on, if that awaits an acknowledgement */
	__u32 retransmitted; /* this and the next are of that socket, when the sleep began */
	__u8 is_connecting;
	__u8 is_holding;    /* Nagle's algorithm holds back a small segment */
	__u16 brief_sleeps; /* since the last long one, up to MOST_BRIEF_SLEEPS */
};

struct network_cpu {
	__u64 expired_ns; /* when one of TCP's timers last expired here */
	__u64 is_retransmission;
};
