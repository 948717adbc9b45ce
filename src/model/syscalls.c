#include "model/syscalls.h"

#include <string.h>

#include "base/memory.h"
#include "model/syscall_table.h"

#define UNNAMED_PREFIX "syscall_"

/* sendmmsg and recvmmsg are absent because they return a number of messages. */
static const char *const byte_movers[] = {
	"read",
	"pread64",
	"readv",
	"preadv",
	"preadv2",
	"write",
	"pwrite64",
	"writev",
	"pwritev",
	"pwritev2",
	"sendto",
	"sendmsg",
	"recvfrom",
	"recvmsg",
	"sendfile",
	"sendfile64",
	"splice",
	"vmsplice",
	"tee",
	"copy_file_range",
	"getdents",
	"getdents64",
	"getrandom",
	"process_vm_readv",
	"process_vm_writev",
	"msgrcv",
	"mq_timedreceive",
	"mq_timedreceive_time64",
};

void syscall_name(enum abi abi, int nr, char name[SYSCALL_NAME_SIZE])
{
	AUTO_FREE char *known = syscall_table_name(abi, nr);

	if (known)
		snprintf(name, SYSCALL_NAME_SIZE, "%s", known);
	else
		snprintf(name, SYSCALL_NAME_SIZE, UNNAMED_PREFIX "%d", nr);
}

bool syscall_number(enum abi abi, const char *name, int *nr)
{
	char canonical[SYSCALL_NAME_SIZE];
	int number;

	if (strncmp(name, UNNAMED_PREFIX, strlen(UNNAMED_PREFIX)) == 0)
		number = (int)strtol(name + strlen(UNNAMED_PREFIX), NULL, 10);
	else
		number = syscall_table_number(abi, name);

	/* The way back rejects unknown names, stray characters and overflow alike. */
	syscall_name(abi, number, canonical);
	if (strcmp(canonical, name) != 0)
		return false;
	*nr = number;
	return true;
}

bool syscall_moves_bytes(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(byte_movers); i++) {
		if (strcmp(byte_movers[i], name) == 0)
			return true;
	}
	return false;
}

void errno_name(int number, char name[ERRNO_NAME_SIZE])
{
	const char *known = number > 0 ? strerrorname_np(number) : NULL;

	if (known)
		snprintf(name, ERRNO_NAME_SIZE, "%s", known);
	else
		snprintf(name, ERRNO_NAME_SIZE, "errno_%d", number);
}
