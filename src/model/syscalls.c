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

// clang-format off
static const char *const descriptor_takers[] = {
	"read", "write", "pread64", "pwrite64", "readv", "writev", "preadv", "pwritev", "preadv2",
	"pwritev2", "close", "dup", "dup2", "dup3", "fcntl", "fcntl64", "ioctl", "flock", "lseek",
	"_llseek", "fstat", "fstat64", "fstatfs", "fstatfs64", "fsync", "fdatasync", "syncfs",
	"sync_file_range", "ftruncate", "ftruncate64", "fallocate", "fadvise64", "fadvise64_64",
	"readahead", "cachestat", "fchdir", "fchmod", "fchown", "fchown32", "fgetxattr",
	"fsetxattr", "flistxattr", "fremovexattr", "getdents", "getdents64", "sendfile",
	"sendfile64", "splice", "tee", "vmsplice", "copy_file_range", "accept", "accept4", "bind",
	"connect", "listen", "shutdown", "getsockname", "getpeername", "getsockopt", "setsockopt",
	"sendto", "recvfrom", "sendmsg", "recvmsg", "sendmmsg", "recvmmsg", "recvmmsg_time64",
	"openat", "openat2", "newfstatat", "fstatat64", "statx", "mkdirat", "mknodat", "unlinkat",
	"renameat", "renameat2", "linkat", "readlinkat", "fchmodat", "fchmodat2", "fchownat",
	"faccessat", "faccessat2", "futimesat", "utimensat", "utimensat_time64", "execveat",
	"name_to_handle_at", "open_by_handle_at", "epoll_ctl", "epoll_wait", "epoll_pwait",
	"epoll_pwait2", "timerfd_settime", "timerfd_gettime", "timerfd_settime64",
	"timerfd_gettime64", "signalfd", "signalfd4", "inotify_add_watch", "inotify_rm_watch",
	"fanotify_mark", "io_uring_enter", "io_uring_register", "mq_timedsend", "mq_timedreceive",
	"mq_timedsend_time64", "mq_timedreceive_time64", "mq_notify", "mq_getsetattr",
	"pidfd_send_signal", "pidfd_getfd", "process_madvise", "process_mrelease", "setns",
	"finit_module", "kexec_file_load", "quotactl_fd", "open_tree", "move_mount",
	"mount_setattr", "fsconfig", "fsmount", "fspick", "landlock_add_rule",
	"landlock_restrict_self",
};
// clang-format on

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

static bool is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(names[i], name) == 0)
			return true;
	}
	return false;
}

bool syscall_moves_bytes(const char *name)
{
	return is_among(name, byte_movers, ARRAY_SIZE(byte_movers));
}

bool syscall_takes_descriptor(const char *name)
{
	return is_among(name, descriptor_takers, ARRAY_SIZE(descriptor_takers));
}

void errno_name(int number, char name[ERRNO_NAME_SIZE])
{
	const char *known = number > 0 ? strerrorname_np(number) : NULL;

	if (known)
		snprintf(name, ERRNO_NAME_SIZE, "%s", known);
	else
		snprintf(name, ERRNO_NAME_SIZE, "errno_%d", number);
}
