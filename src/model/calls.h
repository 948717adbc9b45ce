/* What is known about a system call from its name. The names are the same on every processor. */
#pragma once

#include <stdbool.h>

#include "bpf/terms.h"

enum call_flag {
	TAKES_FD = 1 << 0,	  /* its first argument is a descriptor */
	CLOSES_FD = 1 << 1,	  /* that descriptor is gone before it returns */
	MOVES_BYTES = 1 << 2,	  /* it moves data, and returns how much unless BYTES_FROM() says */
	CAN_BUFFER = 1 << 3,	  /* a buffer in the program would make its calls fewer */
	COUNTS_AS_READ = 1 << 4,  /* the kernel counts it in /proc/PID/io, as `syscr` */
	COUNTS_AS_WRITE = 1 << 5, /* or as `syscw` */
	IN_VDSO = 1 << 6,	  /* the vDSO can serve it without entering the kernel */
	EXECUTES = 1 << 7,	  /* a launched command begins with it */
	NO_RESULT = 1 << 8,	  /* it returns a restored register */
	IS_FUTEX = 1 << 9,	  /* it has the arguments of futex() */
	TRIES_LOCK = 1 << 10,	  /* it can fail because another holds a lock */
	ENDS_THREAD = 1 << 11,
	IDLES = 1 << 12, /* unless on a regular file, it sleeps interruptibly only for events */
};

/* Two more bits say which of its first three arguments is a file's name, from 1. */
#define NAME_SHIFT 14
#define NAME_IN(argument) ((argument) << NAME_SHIFT)

/* Three more hold an enum byte_source, and the rest an enum peer_source. */
#define BYTE_SOURCE_SHIFT 16
#define BYTES_FROM(source) (MOVES_BYTES | (source) << BYTE_SOURCE_SHIFT)
#define PEER_SOURCE_SHIFT 19
#define PEER(source) ((source) << PEER_SOURCE_SHIFT)

/* A family is the calls that pass one function of the file layer, and so have a `vfs` column. */
struct call_facts {
	const char *const *names; /* ends with NULL */
	unsigned int flags;
	const char *vfs_function; /* NULL unless it is a family; it takes the struct file first */
	const char *methods[2];	  /* the members of file_operations that it tries, in order */
};

/* The families come first, and the very first is that of read(). The last row has no names. */
extern const struct call_facts call_table[];

#define for_each_family(family)                                                                    \
	for (const struct call_facts *(family) = call_table; (family)->vfs_function; (family)++)

/* Never NULL: a call that the table does not name gets its last row, which has no facts. */
const struct call_facts *call_facts(const char *syscall);

/* Whether the call has any of these flags. */
bool call_has(const char *syscall, unsigned int flags);
