#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/memory.h"

/* Those whose dispositions signals_open() and command_fork() change. */
static const int changed[] = { SIGPIPE, SIGXFSZ, SIGCHLD };

/* A handler for fork() takes no argument. */
static struct {
	sigset_t mask;
	struct sigaction actions[ARRAY_SIZE(changed)];
} inherited;

static void restore_inherited(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(changed); i++)
		sigaction(changed[i], &inherited.actions[i], NULL);
	sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
}

void signals_keep_for_children(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(changed); i++)
		sigaction(changed[i], NULL, &inherited.actions[i]);
	sigprocmask(SIG_SETMASK, NULL, &inherited.mask);
	pthread_atfork(NULL, NULL, restore_inherited);
}

int signals_open(struct error *err)
{
	struct sigaction hangup;
	sigset_t set;

	/*
	 * A shell's `&` has SIGINT ignored, but the kernel queues a blocked signal whatever its
	 * disposition (sig_ignored()). For the same reason an ignored SIGHUP must stay unblocked.
	 */
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? fail_errno(err, -errno, "cannot watch for signals") : fd;
}

struct stop_signal signals_take(int fd, int timeout_ms)
{
	struct pollfd pending = { .fd = fd, .events = POLLIN };
	struct signalfd_siginfo info;

	if (poll(&pending, 1, timeout_ms) <= 0 || read(fd, &info, sizeof(info)) != sizeof(info))
		return (struct stop_signal){ 0 };
	return (struct stop_signal){
		.number = (int)info.ssi_signo,
		.from_terminal = info.ssi_code == SI_KERNEL,
	};
}
