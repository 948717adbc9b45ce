#include "system/reader/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <malloc.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"

#define NOBODY 65534
#define MOST_MEMORY_BYTES (3ULL << 30)
#define SPARE_MEMORY_BYTES (64ULL << 20)
#define MOST_FILE_BYTES (256ULL << 20) /* that it can write, to a file in memory */
#define MOST_DESCRIPTORS 64

/* For descriptors that it has been given, for memory, and for the timer of the demangler. */
static const char *const *const allowed_calls =
	NAMES("recvmsg", "sendto", "read", "pread64", "write", "lseek", "fstat", "close",
	      "memfd_create", "brk", "mmap", "munmap", "mremap", "madvise", "sysinfo", "getrandom",
	      "futex", "clock_gettime", "gettid", "timer_create", "timer_settime", "timer_delete",
	      "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "exit_group");

static void lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit) && limit.rlim_max > most)
		setrlimit(resource, &(struct rlimit){ most, most });
}

static bool filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int code = filter ? 0 : -ENOMEM;

	for (const char *const *name = allowed_calls; *name && !code; name++)
		code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name),
					0);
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

bool confine(void)
{
	cap_t none = cap_init();

	close_range(STDIN_FILENO + 1, ~0U, 0);
	lower_limit(RLIMIT_DATA, MOST_MEMORY_BYTES);
	lower_limit(RLIMIT_FSIZE, MOST_FILE_BYTES);
	lower_limit(RLIMIT_NOFILE, MOST_DESCRIPTORS);
	signal(SIGXFSZ, SIG_IGN);
	/* Without the capabilities for this it stays the user, and the filter has to do. */
	if (!geteuid() && !setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY))
		(void)!setresuid(NOBODY, NOBODY, NOBODY);

	/* A change of user clears the last two, so they come after it. */
	bool done = !cap_set_proc(none) && !prctl(PR_SET_NAME, "split-reader") && !chdir("/") &&
		    !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL);

	cap_free(none);
	return done && filter_calls();
}

void confine_memory(bool reads_file)
{
	struct mallinfo2 heap = mallinfo2();
	rlim_t wanted =
		reads_file ? MOST_MEMORY_BYTES : heap.arena + heap.hblkhd + SPARE_MEMORY_BYTES;
	struct rlimit limit;

	getrlimit(RLIMIT_DATA, &limit);
	limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
	setrlimit(RLIMIT_DATA, &limit);
}
