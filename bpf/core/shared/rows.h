/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Calls, groups and their labels, and the records that hold the sums of a row. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "bpf/terms.h"

/*
 * A call is its number in the low half, and these flags. CALL_VALID keeps an empty cache entry
 * from matching `read`, whose number is 0.
 */
#define CALL_COMPAT (1ULL << 32)
#define CALL_VALID (1ULL << 33)
#define CALL_OTHER (1ULL << 34)	  /* any call for which the table had no room */
#define CALL_REQUEST (1ULL << 35) /* no call, but an opcode of io_uring */

/* Traits are what the programs know of the first TRAIT_CALLS calls of each table. */
#define TRAIT_CALLS 1024
#define TRAIT_EXEC 0x01
#define TRAIT_NO_RESULT 0x02  /* it returns a restored register */
#define TRAIT_DESCRIPTOR 0x04 /* its first argument is a file descriptor */
#define TRAIT_HIDDEN 0x08     /* it will not be shown, so it gets no row for each group */
#define TRAIT_FUTEX 0x10
#define TRAIT_VANISHES 0x40  /* its descriptor or its thread is gone when it ends */
#define TRAIT_IDLES 0x80     /* unless on a regular file, it sleeps interruptibly only for events */
#define TRAIT_NAME_SHIFT 8   /* two bits say which argument is a file's name, from 1 */
#define TRAIT_BYTES_SHIFT 10 /* three are an enum byte_source */
#define TRAIT_PEER_SHIFT 13  /* and three an enum peer_source */

enum trait_table {
	TABLE_NATIVE,
	TABLE_COMPAT,
	TABLE_HIGH, /* the calls from FIRST_HIGH_CALL on, which have 32-bit structures: x32's */
	TABLE_COUNT
};

#define FIRST_HIGH_CALL 0x40000000

/* A row is one call of one group. Under BY_KIND alone, a group is an enum file_class. */
#define GROUP_NONE 0ULL
#define GROUP_MASK (~0ULL >> 1) /* keeps a real group apart from the special ones below */
#define GROUP_RETIRED                                                                              \
	(1ULL << 63)	     /* added to a real group in the key of a row that is being freed */
#define GROUP_UNREAD (~3ULL) /* not known until the kernel has paged the call's argument in */
#define GROUP_OTHER (~2ULL)  /* all the groups for which the table had no room */
#define GROUP_HELD (~1ULL)   /* a launched command before its execve; it never gets a row */
#define GROUP_CALIBRATION (~0ULL)

enum file_class {
	CLASS_NONE,
	CLASS_DISK,
	CLASS_TMPFS,
	CLASS_DIRECTORY,
	CLASS_NETWORK,
	CLASS_FUSE,
	CLASS_PROCFS,
	CLASS_SYSFS,
	CLASS_PIPE,
	CLASS_TCP,
	CLASS_UDP,
	CLASS_UNIX,
	CLASS_SOCKET,
	CLASS_TERMINAL,
	CLASS_DEVICE,
	CLASS_EVENTFD,
	CLASS_EPOLL,
	CLASS_TIMERFD,
	CLASS_SIGNALFD,
	CLASS_IO_URING,
	CLASS_ANONYMOUS,
	CLASS_COUNT,
};

#define LABEL_TEXT_BYTES 488

/* What a label's `text` holds. */
enum label_form {
	FORM_NONE,
	FORM_PATH,	/* the names in a path from last to first, each with its NUL */
	FORM_NAME,	/* a name as the program gave it */
	FORM_LONG_NAME, /* nothing, and `inode` is the name's key in `long_names` */
	FORM_PEER,	/* a struct peer */
};

/* What a group is called. What does not apply is 0. */
struct label {
	__u64 task;   /* the group of its thread or process, which has a label of its own */
	__u64 cgroup; /* likewise */
	__u64 inode;  /* of a socket, a pipe or a namespace, which has no path */
	__u32 pid;
	__u32 tid;
	__u32 length; /* of `text` */
	__u16 class;
	__u8 form;
	__u8 cut; /* the start of the path did not fit */
	char comm[16];
	char text[LABEL_TEXT_BYTES];
};

#define UNIX_NAME_BYTES 108

struct peer {
	__u16 family;
	__u16 port;   /* in network order */
	__u16 length; /* of `address`; 0 for anyone, and for a Unix socket without a name */
	__u16 serves; /* the port or the Unix name is our own end's */
	__u8 address[UNIX_NAME_BYTES + 4];
};

#define LONGEST_NAME 4096 /* one more than the kernel accepts */
#define LONG_NAMES 256

struct name {
	char text[LONGEST_NAME + 16];
};

/* Programs on one CPU can preempt one another, so each has scratch space of its own. */
enum scratch_user {
	SCRATCH_ENTER,
	SCRATCH_EXIT,
	SCRATCH_SWITCH,
	SCRATCH_ITERATOR,
	SCRATCH_SAMPLE,
	SCRATCH_SUBMIT,
	SCRATCH_COMPLETE,
	SCRATCH_COUNT
};

/* The spare room is for the verifier, which cannot see that a name is added only where it fits. */
struct padded_label {
	struct label label;
	char room[256];
};

#define ANY_CPU (~0ULL)

struct row_key {
	__u64 call;
	__u64 group;
	__u64 cpu; /* ANY_CPU for the row's shared record */
};

#define LATENCY_BUCKETS 128 /* the last has no upper end */
#define ERRNO_SLOTS 12
#define ERRNO_SHIFT 48	 /* a slot holds an errno above this bit, and a count below it */
#define SPREAD_UNIT_NS 8 /* keeps a sum of squares within 64 bits */

struct pattern_record {
	__u64 calls;
	__u64 cpu_ns; /* signed */
	__u64 bytes;
};

/*
 * Every row has one shared record. A row that proves hot also gets a private record on each CPU
 * that makes the call, so that counting needs neither a lock nor a contended cache line.
 */
struct record {
	/* A private record adds to these without atomics, so the loader never clears them. */
	__u64 calls;
	__u64 bytes;

	/* These choose the next call to time. In a shared record, every call is timed. */
	__s32 countdown;
	__u32 gap;    /* the calls from the last timed one to the next */
	__u32 stride; /* the mean gap */
	__u32 row_id; /* the index of the row's shared record; 0 unless this one is in use */
	__u64 last_timed_ns;
	__s64 last_cpu_ns;
	__s64 waiter_cpu_ns; /* of the last timed call that waited */

	/* These are atomic, and the loader swaps them for 0. A timed call counts `gap` times. */
	__u64 unnamed_errors; /* those for which `errnos` had no slot */
	__u64 interrupted;
	__u64 stopped; /* by seccomp */
	__u64 wait_ns;
	__u64 waits; /* those that have ended */
	__u64 runq_ns;
	__u64 throttled_ns; /* of runq_ns */
	__u64 extra_waits;  /* signed: `waits`, less the calls that waited */
	__u64 waking_ns;    /* what on_waking() added to these calls */
	__u64 tail_ns;	    /* CPU time of calls that began before tracing did */
	__u64 polled;	    /* this and the next two are of requests */
	__u64 offloaded;
	__u64 multishot;
	__u64 clocked; /* the timed calls, each counted once */
	__u64 timed;
	__u64 timed_ns; /* signed: the tracer's mean cost is taken out of each call */
	__u64 timed_spread;
	__u64 max_ns;
	__u64 probed;	   /* of `timed`, those with function probes on */
	__u64 stamped;	   /* of `probed`, those in which a probe fired */
	__u64 opaque;	   /* of `probed`, those whose file's method had no probe */
	__u64 dispatch_ns; /* signed, like the next four */
	__u64 vfs_ns;
	__u64 op_ns;
	__u64 opaque_ns;
	__u64 removed_ns;			       /* the probes' cost */
	struct pattern_record patterns[PATTERN_COUNT]; /* of `timed` */
	__u64 errnos[ERRNO_SLOTS];
	__u64 latencies[LATENCY_BUCKETS];

	struct row_key key;
	__u64 inherited_calls; /* of `calls`, those of the rows that had this record before */
} __attribute__((aligned(64)));

/* Index 0 means no record. The calls that find the table full all share RECORD_OVERFLOW. */
#define RECORD_OVERFLOW 1
#define RECORD_FIRST 2
#define UNGROUPED_RECORDS 1024 /* the shared ones that groups leave free */
#define PRIVATE_RECORDS 256    /* for each CPU, after the shared ones */

/* Each has a cache line of its own, since every call under --by reads `epoch`. */
struct row_table {
	__s32 room __attribute__((aligned(64)));  /* how many more rows groups may get for now */
	__u32 epoch __attribute__((aligned(64))); /* changes when labels go, or room comes back */
};

struct known_group {
	__u64 group;
	__u64 epoch; /* in any other, its label may be gone, or there may be room for one */
};
