#include "model/syscalls.h"

#include <seccomp.h>
#include <string.h>

#include "base/memory.h"
#include "bpf/terms.h"

#define UNNAMED_PREFIX "syscall_"

/* Every call's number is less than this above 0, or above the start of arm32's private range. */
#define NUMBER_LIMIT 1024
#define PRIVATE_NUMBERS 0xf0000

const struct abi abis[ABI_COUNT] = {
	{ "x64", "x86_64", .native = true },	{ "ia32", "x86" },  { "x32", "x32", 0x40000000 },
	{ "arm64", "aarch64", .native = true }, { "arm32", "arm" },
};

/* From <linux/net.h> and <linux/ipc.h>. */
// clang-format off
const char *const multiplexed_names[MULTIPLEXED_CALLS] = {
	[1] = "socket", "bind", "connect", "listen", "accept", "getsockname", "getpeername", "socketpair",
	"send", "recv", "sendto", "recvfrom", "shutdown", "setsockopt", "getsockopt", "sendmsg",
	"recvmsg", "accept4", "recvmmsg", "sendmmsg",
	[FIRST_IPC_CALL + 1] = "semop", "semget", "semctl", "semtimedop",
	[FIRST_IPC_CALL + 11] = "msgsnd", "msgrcv", "msgget", "msgctl",
	[FIRST_IPC_CALL + 21] = "shmat", "shmdt", "shmget", "shmctl",
};
// clang-format on

int abi_named(const char *name)
{
	int abi = ABI_COUNT - 1;

	while (abi >= 0 && strcmp(abis[abi].name, name))
		abi--;
	return abi;
}

static const char *newer_name(int abi, int nr)
{
	const struct newer_call *call = newer_calls;

	while (call->name && (call->nr != nr || (call->abi && abi_named(call->abi) != abi)))
		call++;
	return call->name;
}

static int number_in(const char *name)
{
	return strncmp(name, UNNAMED_PREFIX, strlen(UNNAMED_PREFIX))
		       ? 0
		       : (int)strtol(name + strlen(UNNAMED_PREFIX), NULL, 10);
}

const char *syscall_present_name(int abi, const char *name)
{
	char plain[SYSCALL_NAME_SIZE];

	snprintf(plain, sizeof(plain), UNNAMED_PREFIX "%d", number_in(name));
	return (strcmp(name, plain) ? NULL : newer_name(abi, number_in(name))) ?: name;
}

void syscall_name(int abi, int nr, char name[SYSCALL_NAME_SIZE])
{
	uint32_t arch = seccomp_arch_resolve_name(abis[abi].seccomp_name);
	AUTO_FREE char *known = NULL;

	/* libseccomp also names numbers of its own, which the kernel rejects: -101 is `socket`. */
	if (nr >= 0 && nr < PRIVATE_NUMBERS + NUMBER_LIMIT)
		known = seccomp_syscall_resolve_num_arch(arch, abis[abi].first_number + nr);

	const char *found = known ?: newer_name(abi, nr);

	if (found)
		snprintf(name, SYSCALL_NAME_SIZE, "%s", found);
	else
		snprintf(name, SYSCALL_NAME_SIZE, UNNAMED_PREFIX "%d", nr);
}

static bool is_name_of(const char *name, int nr)
{
	char known[SYSCALL_NAME_SIZE];

	for (int abi = 0; abi < ABI_COUNT; abi++) {
		syscall_name(abi, nr, known);
		if (!strcmp(known, name))
			return true;
	}
	return false;
}

/* It searches by number, because libseccomp also knows names that none of these ABIs has. */
bool syscall_is_known(const char *name)
{
	if (number_in(name))
		return is_name_of(name, number_in(name));
	for (int nr = 0; nr < NUMBER_LIMIT; nr++)
		if (is_name_of(name, nr) || is_name_of(name, PRIVATE_NUMBERS + nr))
			return true;
	return false;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

text_list syscall_all_names(void)
{
	text_list names = { 0 };

	for (int nr = 0; nr < 2 * NUMBER_LIMIT; nr++) {
		for (int abi = 0; abi < ABI_COUNT; abi++) {
			char name[SYSCALL_NAME_SIZE];

			syscall_name(abi,
				     nr < NUMBER_LIMIT ? nr : PRIVATE_NUMBERS + nr - NUMBER_LIMIT,
				     name);
			if (!number_in(name))
				text_list_add_once(&names, xstrdup(name));
		}
	}
	for (int i = 0; i < MULTIPLEXED_CALLS; i++)
		if (multiplexed_names[i])
			text_list_add_once(&names, xstrdup(multiplexed_names[i]));
	vec_sort(&names, compare_names);
	return names;
}

void errno_name(int number, char name[ERRNO_NAME_SIZE])
{
	const char *known = number > 0 ? strerrorname_np(number) : NULL;

	if (known)
		snprintf(name, ERRNO_NAME_SIZE, "%s", known);
	else
		snprintf(name, ERRNO_NAME_SIZE, "errno_%d", number);
}
