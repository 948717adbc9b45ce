#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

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
