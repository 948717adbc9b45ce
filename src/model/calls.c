#include "model/calls.h"

#include "base/text.h"

#define READS (TAKES_FD | MOVES_BYTES | CAN_BUFFER | COUNTS_AS_READ | IDLES)
#define WRITES (TAKES_FD | MOVES_BYTES | CAN_BUFFER | COUNTS_AS_WRITE)
#define SENDS (TAKES_FD | MOVES_BYTES | CAN_BUFFER)
#define RECEIVES (TAKES_FD | CAN_BUFFER | IDLES)

/* A call stands in one row at most. */
// clang-format off
const struct call_facts call_table[] = {
	{ NAMES("read", "pread64"), READS, "vfs_read", { "read", "read_iter" } },
	{ NAMES("write", "pwrite64"), WRITES, "vfs_write", { "write", "write_iter" } },
	{ NAMES("readv", "preadv", "preadv2"), READS, "vfs_readv", { "read_iter", "read" } },
	{ NAMES("writev", "pwritev", "pwritev2"), WRITES, "vfs_writev", { "write_iter", "write" } },

	{ NAMES("send", "sendfile", "sendfile64"), SENDS },
	{ NAMES("sendto"), SENDS | PEER(PEER_IN_FIFTH_ARGUMENT) },
	{ NAMES("sendmsg"), SENDS | PEER(PEER_IN_MESSAGE) },
	{ NAMES("recv", "recvfrom"), RECEIVES | BYTES_FROM(BYTES_INTO_BUFFER) },
	{ NAMES("recvmsg"), RECEIVES | BYTES_FROM(BYTES_INTO_MESSAGE) },
	{ NAMES("splice", "vmsplice", "tee", "copy_file_range", "getdents", "getdents64",
		"mq_timedreceive", "mq_timedreceive_time64"),
	  TAKES_FD | MOVES_BYTES },
	{ NAMES("getrandom", "process_vm_readv", "process_vm_writev", "msgrcv"), MOVES_BYTES },
	{ NAMES("sendmmsg"), TAKES_FD | BYTES_FROM(BYTES_IN_MESSAGES) | PEER(PEER_IN_MESSAGES) },
	{ NAMES("recvmmsg", "recvmmsg_time64"), TAKES_FD | IDLES | BYTES_FROM(BYTES_IN_MESSAGES) },
	{ NAMES("mq_timedsend", "mq_timedsend_time64"),
	  TAKES_FD | BYTES_FROM(BYTES_IN_THIRD_ARGUMENT) },
	{ NAMES("msgsnd"), BYTES_FROM(BYTES_IN_THIRD_ARGUMENT) },
	{ NAMES("close"), TAKES_FD | CLOSES_FD },
	{ NAMES("execve"), EXECUTES | NAME_IN(1) },
	{ NAMES("exit", "exit_group"), ENDS_THREAD },
	{ NAMES("connect"), TAKES_FD | PEER(PEER_IN_SECOND_ARGUMENT) },
	{ NAMES("fcntl", "fcntl64", "flock"), TAKES_FD | TRIES_LOCK },
	{ NAMES("semop", "semtimedop"), TRIES_LOCK },
	{ NAMES("futex", "futex_time64"), IS_FUTEX | IDLES },
	{ NAMES("accept", "accept4", "epoll_wait", "epoll_pwait", "epoll_pwait2"), TAKES_FD | IDLES },
	{ NAMES("poll", "ppoll", "ppoll_time64", "select", "_newselect", "pselect6",
		"pselect6_time64", "nanosleep", "clock_nanosleep", "clock_nanosleep_time64", "wait4",
		"waitid", "waitpid", "pause", "sigsuspend", "rt_sigsuspend", "rt_sigtimedwait",
		"rt_sigtimedwait_time64"),
	  IDLES },
	{ NAMES("open", "creat", "stat", "lstat", "stat64", "lstat64", "statfs", "statfs64", "access",
		"readlink", "chdir", "chroot", "mkdir", "rmdir", "mknod", "unlink", "rename", "link",
		"chmod", "chown", "lchown", "chown32", "lchown32", "truncate", "truncate64", "utime",
		"utimes", "getxattr", "lgetxattr", "setxattr", "lsetxattr", "listxattr", "llistxattr",
		"removexattr", "lremovexattr", "umount", "umount2", "swapon", "swapoff", "pivot_root"),
	  NAME_IN(1) },
	{ NAMES("symlink", "mount"), NAME_IN(2) },
	{ NAMES("symlinkat"), NAME_IN(3) },
	{ NAMES("openat", "openat2", "newfstatat", "fstatat64", "statx", "mkdirat", "mknodat",
		"unlinkat", "renameat", "renameat2", "linkat", "readlinkat", "fchmodat", "fchmodat2",
		"fchownat", "faccessat", "faccessat2", "futimesat", "utimensat", "utimensat_time64",
		"execveat", "name_to_handle_at", "inotify_add_watch", "open_tree", "move_mount",
		"mount_setattr", "fspick"),
	  TAKES_FD | NAME_IN(2) },
	{ NAMES("rt_sigreturn", "sigreturn"), NO_RESULT },
	{ NAMES("clock_gettime", "clock_gettime64", "gettimeofday", "clock_getres", "time", "getcpu"),
	  IN_VDSO },
	{ NAMES("dup", "dup2", "dup3", "ioctl", "lseek", "_llseek", "fstat", "fstat64", "fstatfs",
		"fstatfs64", "fsync", "fdatasync", "syncfs", "sync_file_range", "ftruncate",
		"ftruncate64", "fallocate", "fadvise64", "fadvise64_64", "readahead", "cachestat",
		"fchdir", "fchmod", "fchown", "fchown32", "fgetxattr", "fsetxattr", "flistxattr",
		"fremovexattr", "bind", "listen", "shutdown", "getsockname", "getpeername",
		"getsockopt", "setsockopt", "open_by_handle_at", "epoll_ctl", "timerfd_settime",
		"timerfd_gettime", "timerfd_settime64", "timerfd_gettime64", "signalfd", "signalfd4",
		"inotify_rm_watch", "fanotify_mark", "io_uring_enter", "io_uring_register", "mq_notify",
		"mq_getsetattr", "pidfd_send_signal", "pidfd_getfd", "process_madvise",
		"process_mrelease", "setns", "finit_module", "kexec_file_load", "quotactl_fd",
		"fsconfig", "fsmount", "landlock_add_rule", "landlock_restrict_self"),
	  TAKES_FD },
	{ NULL },
};
// clang-format on

const struct call_facts *call_facts(const char *syscall)
{
	const struct call_facts *row = call_table;

	while (row->names && !names_have(row->names, syscall))
		row++;
	return row;
}

bool call_has(const char *syscall, unsigned int flags)
{
	return call_facts(syscall)->flags & flags;
}
