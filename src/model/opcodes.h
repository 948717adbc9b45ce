/* What is known about a request of io_uring from its opcode. */
#pragma once

#include <stdbool.h>

#include "model/calls.h"
#include "model/syscalls.h"

#define OPCODE_LIMIT 256

struct opcode_facts {
	const char *name;   /* IORING_OP_READ is `read` */
	unsigned int flags; /* TAKES_FD and MOVES_BYTES */
	const char
		*handler; /* a pattern for the kernel functions that issue it; NULL for io_NAME */
	const char *call; /* the system call that does the same, if its name is another */
};

/* An opcode that this release does not know is `opcode_N`. */
void opcode_name(unsigned int opcode, char name[SYSCALL_NAME_SIZE]);

/* Never NULL: an unknown name has no facts. */
const struct opcode_facts *opcode_facts(const char *name);

/* Whether the kernel function issues requests of this opcode. */
bool opcode_is_issued_by(const char *name, const char *function);

/* Whether it issues those of any. */
bool issues_requests(const char *function);

/*
 * The name under which a call or an opcode counts as a unit of work: `read` for pread64 and
 * read_fixed alike. It is a constant, or else `name` itself.
 */
const char *work_name(const char *name, bool is_request);
