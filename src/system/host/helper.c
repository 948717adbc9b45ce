#include "system/host/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

#define NOBODY 65534
#define DYING_MS 100

static const char *const *const basic_calls =
	NAMES("recvmsg", "read", "pread64", "write", "lseek", "fstat", "close", "brk", "mmap",
	      "munmap", "mremap", "madvise", "sysinfo", "getrandom", "futex", "clock_gettime",
	      "gettid", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "exit_group");

union rights {
	struct cmsghdr head;
	char bytes[CMSG_SPACE(HELPER_MOST_FDS * sizeof(int))];
};

/* In a session of its own, it gets no signal from the terminal. */
pid_t helper_start(const char *argument, int *socket)
{
	char *argv[] = { "syscall-split", (char *)argument, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int sockets[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return -errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

	int error = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, argv, environ);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(sockets[1]);
	*socket = sockets[0];
	if (error)
		release_fd(socket);
	return error ? -error : pid;
}

int helper_send(int socket, const void *data, size_t size, const int *fds, size_t count)
{
	union rights control = { .head = { CMSG_LEN(count * sizeof(*fds)), SOL_SOCKET,
					   SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = count ? CMSG_SPACE(count * sizeof(*fds)) : 0 };

	if (count)
		memcpy(CMSG_DATA(&control.head), fds, count * sizeof(*fds));
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

void helper_stop(pid_t pid, int *socket)
{
	AUTO_CLOSE int pidfd = pidfd_open(pid, 0);

	pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
	release_fd(socket);
	poll(&(struct pollfd){ pidfd, POLLIN }, 1, DYING_MS);
	waitpid(pid, NULL, WNOHANG);
}

bool helper_receive(void *data, size_t size, int *fds, size_t count)
{
	union rights control;
	struct msghdr message = { .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(count * sizeof(*fds)) };

	if (recvmsg(STDIN_FILENO, &message, 0) != (ssize_t)size)
		return false;
	memset(fds, -1, count * sizeof(*fds));
	if (CMSG_FIRSTHDR(&message))
		memcpy(fds, CMSG_DATA(&control.head), control.head.cmsg_len - CMSG_LEN(0));
	return true;
}

void helper_limit(int resource, size_t most)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit) && limit.rlim_max > most)
		setrlimit(resource, &(struct rlimit){ most, most });
}

bool helper_drop_privileges(const char *name)
{
	cap_t none = cap_init();

	close_range(STDIN_FILENO + 1, ~0U, 0);
	/* Without the capabilities for this it stays the user, and the filter has to do. */
	if (!geteuid() && !setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY))
		(void)!setresuid(NOBODY, NOBODY, NOBODY);

	/* A change of user clears the last two, so they come after it. */
	bool done = !cap_set_proc(none) && !prctl(PR_SET_NAME, name) && !chdir("/") &&
		    !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL);

	cap_free(none);
	return done;
}

static int allow(scmp_filter_ctx filter, const char *const *calls)
{
	int code = 0;

	for (; *calls && !code; calls++)
		code = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
					seccomp_syscall_resolve_name(*calls), 0);
	return code;
}

bool helper_filter_calls(const char *const *calls)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int code = filter ? allow(filter, basic_calls) ?: allow(filter, calls) : -ENOMEM;

	/* These are how the C library does fstat(), fdopen() and setrlimit(). */
	code = code
		       ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(newfstatat), 1,
					   SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH));
	code = code
		       ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
					   SCMP_A1(SCMP_CMP_EQ, F_GETFL));
	code = code
		       ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 1,
					   SCMP_A0(SCMP_CMP_EQ, 0));
	code = code ?: seccomp_load(filter);
	seccomp_release(filter);
	return !code;
}
