/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How calls, groups and rows are numbered. */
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
#define CALL_OTHER (1ULL << 34)		     /* any call for which the table had no room */
#define CALL_FAULT (CALL_VALID | 0x3fffffff) /* a page fault, among single calls */

/* Traits are what the programs know of the first TRAIT_CALLS calls of each table. */
#define TRAIT_CALLS 1024
#define TRAIT_EXEC 0x01
#define TRAIT_NO_RESULT 0x02  /* it returns a restored register */
#define TRAIT_DESCRIPTOR 0x04 /* its first argument is a file descriptor */
#define TRAIT_HIDDEN 0x08     /* it will not be shown, so it gets no row for each group */
#define TRAIT_FUTEX 0x10
#define TRAIT_LOCKS 0x20     /* it can fail because another holds a lock */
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
/* In a row's key, this marks the rest of one value of the first key. Elsewhere, a lack of label. */
#define GROUP_REST (1ULL << 62)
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

/* Index 0 means no record. The calls that find the table full all share RECORD_OVERFLOW. */
#define RECORD_OVERFLOW 1
#define RECORD_FIRST 2
#define UNGROUPED_RECORDS 1024 /* the shared ones that groups leave free */
#define PRIVATE_RECORDS 256    /* for each CPU, after the shared ones */

/* Each has a cache line of its own, since every call under --by reads `epoch`. */
struct row_table {
	__s32 room __attribute__((aligned(64))); /* how many more rows groups may get for now */
	__s32 reserve;	  /* and how many more than that, for those that prove heavy */
	__u32 admitted;	  /* from the reserve, in this interval */
	__u32 overflowed; /* likewise: a group has found no room */
	__u32 epoch __attribute__((aligned(64))); /* changes when labels go, or room comes back */
};

/* An entry of a CPU's cache, which spares a hot call the look-up in `record_index`. */
struct cached_row {
	__u64 call;
	__u64 group;
	__u32 record;
	__u32 may_truncate; /* then the flags of each call need a look */
};

/* The runs of one program that the kernel has skipped on one CPU. See bpf/core/skips.h. */
struct skip_count {
	__u64 seen;   /* the kernel's counter, when it was last read */
	__u64 lacked; /* the events of the target that no program saw */
};
