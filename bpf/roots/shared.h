/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs tell of the waits that cover an instant. bpf/roots/waits.h explains those. */
#pragma once

#include "bpf/core/shared/events.h"
#include "bpf/groups/shared.h"

#define FIRST_INSTANT_SHIFT 20
#define MOST_INSTANT_SHIFT 40

struct roots_control {
	__u32 shift; /* the instants are the multiples of 2 to this power; 0 while none are wanted
		      */
	__u64 raised_ns;
	__u64 lost_from_ns; /* the waits for which the ring had no room lie between these two */
	__u64 lost_to_ns;
};

enum root_event_kind {
	ROOT_FILE, /* a struct root_file; the others are a struct root_event */
	ROOT_SLEEP,
	ROOT_QUEUE,    /* it was runnable */
	ROOT_THROTTLE, /* it was, and mostly because of a quota */
	ROOT_RUN,      /* a sample has met it on a CPU, near an instant */
};

/* It comes before an event that has its `id`. Only as much of the text is sent as is used. */
struct root_file {
	__u32 kind;
	__u64 id;
	__u64 inode;
	struct padded_label name;
};

struct root_event {
	__u32 kind;
	__u32 flags; /* of enum stack_flag: of the sleep, or of that before a time as runnable */
	__u32 thread;
	__u32 waker; /* 0 unless a target was running when it was woken */
	__u64 from_ns;
	__u64 to_ns;
	__u64 call;
	__u64 file;	   /* the id of its call's file, or for a futex of its program; or 0 */
	__u64 lock_offset; /* of a futex in that program, from the start of its code */
	__u64 waker_call;
	__u64 waker_born_ns;
	char comm[16];
	char waker_comm[16];
	__u32 is_parked;	  /* it sleeps as an idle thread of Go's scheduler does */
	struct sleep_event sleep; /* as much of it is sent as was taken, which may be none */
};
