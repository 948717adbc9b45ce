/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the loader tells the program on TCP's timers. */
#pragma once

#include "bpf/core/shared/rows.h"

/* The addresses of their handlers. */
struct tcp_timers {
	__u64 delayed_ack;
	__u64 retransmission;
};
