/* Ordinary work under a costly guard, or without it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "habits.h"

#define FILTER_CHECKS 1000
#define AUDIT_RULES 100
#define FOLDERS 24

static bool read_pages(long count)
{
	static char pages[16 << 10];
	int fd = open("/dev/zero", O_RDONLY);

	while (count--)
		if (read(fd, pages, sizeof(pages)) < 0)
			return false;
	return true;
}

/* Both filters allow every call of this program. The bad one first looks at an argument, often. */
bool work_filtered(long count, bool good)
{
	static struct sock_filter program[3 * FILTER_CHECKS + 1];
	struct sock_filter *next = program;

	for (unsigned int i = 0; !good && i < FILTER_CHECKS; i++) {
		*next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
						       offsetof(struct seccomp_data, args[0]));
		*next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 100001 + 2 * i, 0,
						       1);
		*next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
	}
	*next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ next - program, program }) &&
	       read_pages(count);
}

static bool allow_listing_only_under_root(void)
{
	struct landlock_ruleset_attr handled = { LANDLOCK_ACCESS_FS_READ_DIR };
	struct landlock_path_beneath_attr rule = { LANDLOCK_ACCESS_FS_READ_DIR, open("/", O_PATH) };
	long rules = syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	return !syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) &&
	       !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !syscall(SYS_landlock_restrict_self, rules, 0);
}

/* Landlock walks from a file up to the folder that has a rule. */
bool work_sandboxed(long count, bool good)
{
	for (int i = 0; i < FOLDERS; i++)
		if ((mkdir("deep", 0700) && errno != EEXIST) || chdir("deep"))
			return false;
	if (!good && !allow_listing_only_under_root())
		return false;
	while (count--)
		if (close(open(".", O_RDONLY)))
			return false;
	return true;
}

/* The rules are for all calls of users who do not exist, so they are tried and never match. */
static bool change_audit_rules(int type)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_AUDIT);

	for (unsigned int i = 0; i < AUDIT_RULES; i++) {
		struct audit_rule_data rule = { AUDIT_FILTER_EXIT,
						AUDIT_ALWAYS,
						1,
						.fields = { AUDIT_UID },
						.values = { 100001 + i },
						.fieldflags = { AUDIT_EQUAL } };
		struct nlmsghdr head = { NLMSG_LENGTH(sizeof(rule)), type, NLM_F_REQUEST };
		struct iovec pieces[] = { { &head, sizeof(head) }, { &rule, sizeof(rule) } };

		memset(rule.mask, 0xff, sizeof(rule.mask) - sizeof(*rule.mask));
		if (sendmsg(fd, &(struct msghdr){ .msg_iov = pieces, .msg_iovlen = 2 }, 0) < 0)
			return false;
	}
	return true;
}

/* Audit's rules are the whole machine's, so this runs only in a guest that was booted for it. */
bool work_audited(long count, bool good)
{
	char line[4096] = { 0 };

	if (read(open("/proc/cmdline", O_RDONLY), line, sizeof(line) - 1) < 0 ||
	    !strstr(line, "habits.audit")) {
		errno = EPERM;
		return false;
	}
	if (good)
		return read_pages(count);
	return change_audit_rules(AUDIT_ADD_RULE) && read_pages(count) &&
	       change_audit_rules(AUDIT_DEL_RULE);
}
