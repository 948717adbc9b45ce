/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs keep for each request of io_uring. */
#pragma once

#include "bpf/core/shared/rows.h"

#define CALL_REQUEST (1ULL << 35) /* no call, but an opcode of io_uring */

/* A row of requests has this for its call. The number is past all that have traits. */
#define REQUEST_CALL(opcode) (CALL_VALID | CALL_REQUEST | (TRAIT_CALLS + (opcode)))
#define REQUEST_OPCODE(call) ((__u8)((call)-TRAIT_CALLS))

#define CLOSING_NS 20000000 /* for a closed ring to cancel its requests */

#define INFLIGHT_BITS 16
#define INFLIGHT_SLOTS (1 << INFLIGHT_BITS)

/*
 * An entry's tag is the request's address, shifted past a serial number and TAG_LIVE. One
 * compare-and-swap then claims the entry or ends it, and fails if the struct has been used again
 * meanwhile.
 */
#define TAG_LIVE 1ULL
#define TAG_SERIAL 0xfeULL
#define TAG_SHIFT 8

enum route {
	ROUTE_INLINE,
	ROUTE_POLLED,
	ROUTE_OFFLOADED
};

/*
 * An entry for a request between its submission and its completion. A ring uses the same few
 * structs again and again, so the entry keeps the struct's address afterwards, until another
 * address needs the slot.
 */
struct inflight {
	__u64 tag; /* 0 if it was never used */
	__u64 ring;
	__u64 user_data;
	__u64 start_ns;	 /* 0 unless it is timed */
	__u64 closed_ns; /* when a sweep first found its ring closed, or 0 */
	__u32 epoch;
	__u32 record; /* 0 if it has not been counted */
	__u32 weight; /* how many requests its latency stands for */
	__u32 route;
	__u8 opcode;
	__u8 skips_cqe; /* it posts nothing if it succeeds */
	__u8 chained;	/* it is linked to others */
} __attribute__((aligned(64)));

struct uring_rules {
	__u32 followed;
	__u32 passes_cqe;	 /* io_uring_complete has a pointer in place of the CQE's fields */
	__u64 multishot_flags;	 /* of io_kiocb.flags, whose bits move between kernels */
	__u32 request_type;	 /* the id of struct io_kiocb in the kernel's BTF */
	__u8 takes_file[1 << 8]; /* for each opcode */
};

struct uring_status {
	__u64 has_cqe_skips; /* not 0 while a request with IOSQE_CQE_SKIP_SUCCESS may be live */
	__u64 overflows;     /* set when a completion ring overflows; the loader counts it down */
	__u64 unfollowed;    /* requests that found no room in the table */
	__u64 submitted;     /* 0 until a request has been entered in the table */
	__u64 exit_work;     /* the address of the function that frees a closed ring, or 0 */
	__u32 epoch;	     /* counts the sweeps */
} __attribute__((aligned(64)));

#define OVERFLOW_SWEEPS 3 /* an overflow is announced just before its request is over */
