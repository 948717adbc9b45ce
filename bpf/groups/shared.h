/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The labels that name the groups of --by. */
#pragma once

#include "bpf/core/shared/rows.h"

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
#define CANDIDATES 1024 /* see bpf/groups/heavy.h */

struct name {
	char text[LONGEST_NAME + 16];
};

/* The spare room is for the verifier, which cannot see that a name is added only where it fits. */
struct padded_label {
	struct label label;
	char room[256];
};

struct known_group {
	__u64 group;
	__u64 epoch; /* in any other, its label may be gone, or there may be room for one */
};

/* What stands for a row in the filter of FOLDED_WORDS. It is never 0 or 1. */
static inline __u32 row_tag(__u64 call, __u64 group)
{
	__u64 hash = ((group & (GROUP_REST - 1)) + call * 0x10001) * 0x9e3779b97f4a7c15;

	return (__u32)((hash ^ hash >> 29) * 0x9e3779b97f4a7c15 >> 32) | 1U << 31;
}
