#include "model/opcodes.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "model/parts.h"

#define HANDLER_PREFIX "io_"

/* In the order of enum io_uring_op, which is ABI. */
static const struct opcode_facts opcodes[] = {
	{ "nop" },
	{ "readv", TAKES_FD | MOVES_BYTES, .handler = "io_read*", .call = "read" },
	{ "writev", TAKES_FD | MOVES_BYTES, .handler = "io_write*", .call = "write" },
	{ "fsync", TAKES_FD },
	{ "read_fixed", TAKES_FD | MOVES_BYTES, .handler = "io_read*", .call = "read" },
	{ "write_fixed", TAKES_FD | MOVES_BYTES, .handler = "io_write*", .call = "write" },
	{ "poll_add", TAKES_FD },
	{ "poll_remove" },
	{ "sync_file_range", TAKES_FD },
	{ "sendmsg", TAKES_FD | MOVES_BYTES },
	{ "recvmsg", TAKES_FD | MOVES_BYTES },
	{ "timeout" },
	{ "timeout_remove" },
	{ "accept", TAKES_FD },
	{ "async_cancel" },
	{ "link_timeout" },
	{ "connect", TAKES_FD },
	{ "fallocate", TAKES_FD },
	{ "openat", .handler = "io_openat*" },
	{ "close" },
	{ "files_update" },
	{ "statx" },
	{ "read", TAKES_FD | MOVES_BYTES, .handler = "io_read*" },
	{ "write", TAKES_FD | MOVES_BYTES, .handler = "io_write*" },
	{ "fadvise", TAKES_FD, .call = "fadvise64" },
	{ "madvise" },
	{ "send", TAKES_FD | MOVES_BYTES, .call = "sendto" },
	{ "recv", TAKES_FD | MOVES_BYTES, .call = "recvfrom" },
	{ "openat2" },
	{ "epoll_ctl" },
	{ "splice", TAKES_FD | MOVES_BYTES },
	{ "provide_buffers", .handler = "io_*e_buffers*" },
	{ "remove_buffers", .handler = "io_*e_buffers*" },
	{ "tee", TAKES_FD | MOVES_BYTES },
	{ "shutdown", TAKES_FD },
	{ "renameat" },
	{ "unlinkat" },
	{ "mkdirat" },
	{ "symlinkat" },
	{ "linkat" },
	{ "msg_ring", TAKES_FD },
	{ "fsetxattr", TAKES_FD },
	{ "setxattr" },
	{ "fgetxattr", TAKES_FD },
	{ "getxattr" },
	{ "socket" },
	{ "uring_cmd", TAKES_FD },
	{ "send_zc", TAKES_FD | MOVES_BYTES, .handler = "io_send*_zc", .call = "sendto" },
	{ "sendmsg_zc", TAKES_FD | MOVES_BYTES, .handler = "io_send*_zc", .call = "sendto" },
	{ "read_multishot", TAKES_FD | MOVES_BYTES, .handler = "io_read*", .call = "read" },
	{ "waitid" },
	{ "futex_wait", .call = "futex" },
	{ "futex_wake", .call = "futex" },
	{ "futex_waitv", .handler = "io_futexv_wait" },
	{ "fixed_fd_install", TAKES_FD, .handler = "io_install_fixed_fd" },
	{ "ftruncate", TAKES_FD },
	{ "bind", TAKES_FD },
	{ "listen", TAKES_FD },
	{ "recv_zc", TAKES_FD | MOVES_BYTES, .handler = "io_recvzc", .call = "recvfrom" },
	{ "epoll_wait", TAKES_FD },
	{ "readv_fixed", TAKES_FD | MOVES_BYTES, .handler = "io_read*", .call = "read" },
	{ "writev_fixed", TAKES_FD | MOVES_BYTES, .handler = "io_write*", .call = "write" },
	{ "pipe", .call = "pipe2" },
	{ "nop128", .handler = "io_nop" },
	{ "uring_cmd128", TAKES_FD, .handler = "io_uring_cmd" },
};

/* The calls in each list do the same work. The first names it. */
static const char *const *const kindred_calls[] = {
	NAMES("read", "pread64", "readv", "preadv", "preadv2"),
	NAMES("write", "pwrite64", "writev", "pwritev", "pwritev2"),
	NAMES("recvfrom", "recvmsg"),
	NAMES("sendto", "sendmsg"),
	NAMES("accept4", "accept"),
	NAMES("openat", "open", "openat2"),
	NAMES("fsync", "fdatasync"),
};

void opcode_name(unsigned int opcode, char name[SYSCALL_NAME_SIZE])
{
	if (opcode < ARRAY_SIZE(opcodes))
		snprintf(name, SYSCALL_NAME_SIZE, "%s", opcodes[opcode].name);
	else
		snprintf(name, SYSCALL_NAME_SIZE, "opcode_%u", opcode);
}

const struct opcode_facts *opcode_facts(const char *name)
{
	static const struct opcode_facts unknown = { "" };

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		if (!strcmp(opcodes[i].name, name))
			return &opcodes[i];
	return &unknown;
}

static bool issues(const struct opcode_facts *opcode, const char *stem)
{
	if (strncmp(stem, HANDLER_PREFIX, strlen(HANDLER_PREFIX)) != 0)
		return false;
	return opcode->handler ? !fnmatch(opcode->handler, stem, 0)
			       : !strcmp(opcode->name, stem + strlen(HANDLER_PREFIX));
}

bool opcode_is_issued_by(const char *name, const char *function)
{
	char whole[FUNCTION_STEM_SIZE];

	return issues(opcode_facts(name), function_stem(function, whole));
}

bool issues_requests(const char *function)
{
	char whole[FUNCTION_STEM_SIZE];
	const char *stem = function_stem(function, whole);

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		if (issues(&opcodes[i], stem))
			return true;
	return false;
}

const char *work_name(const char *name, bool is_request)
{
	const char *call = is_request ? opcode_facts(name)->call ?: name : name;

	for (size_t i = 0; i < ARRAY_SIZE(kindred_calls); i++)
		for (const char *const *kin = kindred_calls[i]; *kin; kin++)
			if (!strcmp(*kin, call))
				return kindred_calls[i][0];
	return call;
}
